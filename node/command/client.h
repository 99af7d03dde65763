#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/relaxed.h"
#include "node/command/client_extension.h"
#include "node/command/command.h"
#include "node/command/endpoints.h"
#include "node/command/subscriptions.h"
#include "node/engine/commit_marks.h"
#include "node/engine/session.h"
#include "node/resp/reply.h"

namespace holdfast {

class BlockedCommand;
class ByteBlock;
class Client;
class Dispatcher;
class Request;
class Stats;
struct Transaction;
struct Watch;

// Something for a client that does not come from its own running command.
struct Mail {
  // Runs on the client's thread, between commands.
  std::function<void(Client&, Reply&)> write;
  Hold hold = {};
  size_t bytes = 0;      // Roughly what it will write.
  bool answers = false;  // It is the reply that the client is waiting for.
};

// What a client has said about itself.
struct ClientLabels {
  std::string name;
  std::string library;
  std::string library_version;
  std::string user;
};

// The state of one client's conversation. It belongs to the client's thread, and to the thread that
// is running its command. Fields that are const or Relaxed may be read from anywhere.
class Client : public Session, public std::enable_shared_from_this<Client> {
 public:
  enum class Replies : uint8_t { kOn, kOff, kSkipNext, kSkipThis };
  enum class Caching : uint8_t { kUnsaid, kYes, kNo };

  Client(Dispatcher& owner, ShardWorker& home, Endpoints ends, bool on_sentinel_port);
  ~Client() override;

  // Any thread may call these.

  void Send(Mail mail);
  // The same, but wakes nobody. If it returns true, the caller must see to a call of Proceed.
  [[nodiscard]] bool AddMail(Mail&& mail);
  // Ends a wait with this reply, or with the error that it returns.
  void Answer(std::function<Status(Reply&)> answer);
  // Ends a blocked command with a null array or an error. False if none was blocked.
  bool Unblock(const Status& error);
  // Closes the connection soon, without sending what is pending.
  void Kill();
  ClientLabels labels() const;
  void ChangeLabels(const std::function<void(ClientLabels&)>& change);
  std::shared_ptr<BlockedCommand> waiter() const;

  // The rest is for the thread that the client belongs to.

  // Reads its mail, and does whatever else it can.
  virtual void Proceed() = 0;
  void TermEnds() final;
  // No further command runs until mail answers. `waiter` is null unless it waits for keys.
  void BeginWait(std::shared_ptr<BlockedCommand> blocked);
  // No further command runs, and no reply leaves, until the result has been called, once and from
  // any thread. Given false, it closes the connection instead.
  std::function<void(bool)> WithholdReplies();
  // Makes one if there is none.
  Watch& BeginWatch();
  // Inside MULTI: keeps a request for EXEC, and answers it.
  void Queue(Request request, Reply& reply);
  // Ends MULTI and WATCH.
  void EndTransaction();
  // For every request of its own that gets an error. See Command::condition.
  void NoteFailure(const Command& command);
  // Ends everything that the node keeps for this client, as RESET does.
  void EndEverything();

  Dispatcher& dispatcher;
  Stats& stats;  // Of its worker, and so for that thread alone.
  const Endpoints endpoints;
  const bool is_sentinel;
  const int64_t created_ms;  // Monotonic, like `active_ms`.

  Relaxed<int> db;
  Relaxed<bool> resp3;
  bool authenticated = true;  // Unless a PermissionFilter says otherwise.
  std::unique_ptr<Transaction> transaction;
  std::shared_ptr<Watch> watch;
  Subscriptions subscriptions;
  ClientExtensions extensions;
  ReadObserver* read_observer = nullptr;
  Caching caching = Caching::kUnsaid;  // For that observer. It holds for one request.
  Replies replies = Replies::kOn;
  Relaxed<bool> reads_from_replica;  // READONLY, in a cluster.
  Relaxed<bool> no_touch;
  Relaxed<bool> no_evict;
  Relaxed<bool> monitoring;
  Relaxed<bool> waiting;
  // Whether its traffic renews leases, so that only a primary with its own lease may answer it. If
  // so, `heard_ms` is when it last sent any, on the monotonic clock. The leases share that time,
  // since they outlive the connection.
  Relaxed<bool> renews_leases;
  const std::shared_ptr<std::atomic<int64_t>> heard_ms = std::make_shared<std::atomic<int64_t>>();
  // Several threads are running its batch, so none of them may change it.
  bool scattered = false;
  uint64_t stall_met = 0;  // See Availability::StallOn. It has been waiting since that one.
  bool close_after_reply = false;
  // Its suspended command has the node stop leading, and is answered afterwards.
  bool asked_to_step_down = false;
  // Called if the connection closes while a suspended command has not answered.
  std::function<void()> on_abandon;
  bool mirroring = false;  // See Call::mirrored.
  // All that its replies so far have waited for.
  Hold hold;
  // The buffer of its running requests, if that is huge. A value may share it.
  std::shared_ptr<ByteBlock> huge_input;

  // For CLIENT LIST and INFO.
  struct Report {
    Relaxed<int64_t> active_ms;
    Relaxed<const Command*> last_command;
    Relaxed<uint64_t> commands;
    Relaxed<uint64_t> bytes_in;
    Relaxed<uint64_t> bytes_out;
    Relaxed<size_t> input_size;
    Relaxed<size_t> input_capacity;
    Relaxed<size_t> output_size;
    Relaxed<size_t> output_chunks;
    Relaxed<size_t> queued_bytes;
    Relaxed<int64_t> queued = -1;  // Outside MULTI.
    Relaxed<size_t> watched;
    Relaxed<bool> delayed;           // By a pause, or by a log that lags.
    Relaxed<int64_t> redirect = -1;  // Without tracking.

    size_t memory() const { return input_capacity + output_size + queued_bytes; }
  } report;

 protected:
  bool has_mail() const { return has_mail_.load(std::memory_order_acquire); }
  std::vector<Mail> TakeMail();
  void EndWait();
  bool withholds_replies() const { return withholds_ != 0; }

 private:
  mutable std::mutex mutex_;
  ClientLabels labels_;
  std::shared_ptr<BlockedCommand> waiter_;
  std::vector<Mail> mail_;
  size_t mail_bytes_ = 0;
  size_t mail_expected_ = 0;  // As many as it took last time.
  std::atomic<bool> has_mail_ = false;
  std::atomic<bool> killed_ = false;
  int withholds_ = 0;
};

// Says in the server's log why it closes the connection. Any thread.
void LogClosing(const Client& client, std::string_view why);

}  // namespace holdfast
