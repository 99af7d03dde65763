// The three requests have five fields between them, so they are built without generated code.
#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include <string>

#include "tools/benchmark/lock_load/locker.h"

namespace holdfast {
namespace {

using Message = google::protobuf::UnknownFieldSet;

std::shared_ptr<grpc::Channel> OwnChannel(uint16_t port) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(fmt::format("ipv4:127.0.0.1:{}", port),
                                   grpc::InsecureChannelCredentials(), arguments);
}

class EtcdLocker final : public Locker {
 public:
  EtcdLocker(uint16_t port, int lease) : stub_(OwnChannel(port)), lease_(lease) {}

  Status GrantLease() {
    Message request;
    request.AddVarint(1, kLeaseSeconds);
    request.AddVarint(2, lease_);
    return Call("/etcdserverpb.Lease/LeaseGrant", request);
  }
  Status Acquire() override {
    Message request;
    request.AddLengthDelimited(1, kName);
    request.AddVarint(2, lease_);
    TRY(Call("/v3lockpb.Lock/Lock", request));
    // A header, and the key that stands for the hold.
    if (response_.field_count() != 2) return Error("etcd granted a lock without a key");
    key_ = response_.field(1).length_delimited();
    return Ok();
  }
  Status Release() override {
    Message request;
    request.AddLengthDelimited(1, key_);
    return Call("/v3lockpb.Lock/Unlock", request);
  }

 private:
  Status Call(const std::string& method, const Message& request) {
    std::string bytes;
    request.SerializeToString(&bytes);
    grpc::Slice slice(bytes);
    grpc::ClientContext context;
    grpc::ByteBuffer answer;
    grpc::Status status;
    const auto call = stub_.PrepareUnaryCall(&context, method, {&slice, 1}, &queue_);
    call->StartCall();
    call->Finish(&answer, &status, this);
    void* tag = nullptr;
    bool finished = false;
    INVARIANT(queue_.Next(&tag, &finished));
    if (!status.ok()) return Error(fmt::format("{}: {}", method, status.error_message()));
    const bool parsed = answer.DumpToSingleSlice(&slice).ok() &&
                        response_.ParseFromArray(slice.begin(), static_cast<int>(slice.size()));
    return parsed ? Ok() : Error(fmt::format("{}: a malformed answer", method));
  }

  grpc::CompletionQueue queue_;
  grpc::GenericStub stub_;
  int lease_;
  Message response_;
  std::string key_;
};

}  // namespace

Result<std::unique_ptr<Locker>> OpenEtcdLocker(uint16_t port, int number) {
  auto locker = std::make_unique<EtcdLocker>(port, number);
  TRY(locker->GrantLease());
  return locker;
}

}  // namespace holdfast
