#include "node/server/node.h"

#include <random>

#include "node/config/group_options.h"
#include "node/engine/shard.h"
#include "node/engine/shard_worker.h"
#include "node/features/connection/connection.h"
#include "node/features/keys/keys.h"
#include "node/logging/log.h"
#include "node/server/all_commands.h"
#include "node/server/file_limit.h"

namespace holdfast {
namespace {

uint64_t RandomSeed() {
  std::random_device device;
  return (uint64_t{device()} << 32) | device();
}

}  // namespace

Node::Node(const Settings& first)
    : settings(first),
      runtime(first.threads),
      engine(settings, runtime, RandomSeed()),
      commands(AllCommands(), first.renamed_commands) {
  BindKeyCommands(commands, persistence.saver());
  BindConnectionCommands(commands, acl);
  for (const int index : engine.all_shards()) {
    connections.emplace_back(dispatcher, engine.worker(index));
  }

  settings.CheckChange([](const Settings& former, const Settings& changed, auto asked) -> Status {
    if (changed.maxclients > former.maxclients) TRY(CheckFileLimit(changed));
    return Certificates().Update(changed, asked);
  });
  settings.BeforeChange([this](const Settings&, const Settings& changed, auto asked) {
    return certificates.Update(changed, asked);
  });
  settings.AfterChange(
      [](const Settings&, const Settings& changed) { SetLogLevel(changed.loglevel); });
}

Status Node::OpenGroup() {
  TRY(GroupOptions options, GroupOptionsFor(*settings.Get()));
  if (PeersUseTls(*settings.Get())) {
    options.tls = [this](TlsRole role) { return certificates.For(role); };
  }
  options.answer_member = [this](std::string_view asked) {
    return UsageHints::Answers(asked) ? usage_hints.AnswerMember(asked)
                                      : sharing.AnswerMember(asked);
  };
  TRY(cluster.Configure(options));
  TRY(std::unique_ptr<Group> opened, Group::Open(std::move(options), machine));
  engine.set_log(*opened);
  pubsub.Connect(opened->messages());
  group.Open(std::move(opened));
  return Ok();
}

void Node::RunWorker(int index) {
  engine.worker(index).Start();
  runtime.loop(index).Run();
}

void Node::StopWorkers() {
  for (const int index : engine.all_shards()) runtime.loop(index).Stop();
}

void Node::CloseGroup() {
  for (const int index : engine.all_shards())
    engine.shard(index).keyspace().snapshotter().Abandon();
  group.Close();
}

}  // namespace holdfast
