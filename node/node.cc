#include "node/node.h"

#include <random>

#include "base/clock.h"
#include "node/acl/acl.h"
#include "node/client/buffer_memory.h"
#include "node/client/client.h"
#include "node/client/client_registry.h"
#include "node/cluster/cluster.h"
#include "node/commands/command_table.h"
#include "node/config/settings.h"
#include "node/group_options.h"
#include "node/introspection/monitors.h"
#include "node/introspection/primary_changes.h"
#include "node/introspection/slow_log.h"
#include "node/introspection/traffic.h"
#include "node/log.h"
#include "node/net/file_limit.h"
#include "node/pubsub/broker.h"
#include "node/pubsub/relay.h"
#include "node/saver.h"
#include "node/script/scripts.h"
#include "node/shard/compactor.h"
#include "node/shard/machine.h"
#include "node/shard/shard.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "node/shared/sharing.h"
#include "node/shutdown.h"
#include "node/tls/certificates.h"
#include "node/trouble/trouble.h"

namespace holdfast {

Node::Node(const Settings& settings)
    : commands_(std::make_unique<CommandTable>(settings.renamed_commands)),
      shard_reciprocal_(UINT32_MAX / settings.threads + 1),
      certificates_(std::make_unique<Certificates>()),
      machine_(std::make_unique<Machine>(*this)),
      clients_(std::make_unique<ClientRegistry>()),
      acl_(std::make_unique<Acl>(*this)),
      relay_(std::make_unique<Relay>(
          *this, [this](std::string packed) { group_->Broadcast(std::move(packed)); })),
      broker_(std::make_unique<Broker>(relay_.get())),
      sentinel_broker_(std::make_unique<Broker>(nullptr)),
      trackers_(std::make_unique<Trackers>()),
      monitors_(std::make_unique<Monitors>()),
      slow_log_(std::make_unique<SlowLog>()),
      traffic_(std::make_unique<Traffic>(*this)),
      trouble_(std::make_unique<Trouble>(*this, settings.threads)),
      primary_changes_(std::make_unique<PrimaryChanges>()),
      scripts_(std::make_unique<Scripts>(settings.cluster_enabled ? settings.threads : 0)),
      compactor_(std::make_unique<Compactor>(*this, settings.threads)),
      saver_(std::make_unique<Saver>(*this)),
      shutdown_(std::make_unique<Shutdown>(*this)),
      settings_(std::make_shared<const Settings>(settings)),
      serves_stale_(settings.replica_serve_stale_data),
      memory_(settings.threads) {
  INVARIANT(settings.threads >= 1 && settings.threads <= kMaxShards);
  std::random_device device;
  Random seeds((uint64_t{device()} << 32) | device());
  std::vector<ShardWorker*> workers;
  for (int i = 0; i < settings.threads; ++i) {
    workers.push_back(
        workers_.emplace_back(std::make_unique<ShardWorker>(*this, i, seeds.Next())).get());
    shards_.push_back(
        std::make_unique<Shard>(*workers.back(), settings.databases, seeds.Next(), fence_counter_));
  }
  scheduler_ = std::make_unique<Scheduler>(std::move(workers));
  if (settings.cluster_enabled) cluster_ = std::make_unique<Cluster>(*this);
  sharing_ = std::make_unique<Sharing>(*this);
}

Node::~Node() = default;

Status Node::OpenGroup() {
  TRY(GroupOptions options, GroupOptionsFor(*settings()));
  if (PeersUseTls(*settings())) {
    options.tls = [this](TlsRole role) { return certificates_->For(role); };
  }
  options.answer_member = [this](std::string_view asked) { return sharing_->AnswerMember(asked); };
  if (cluster_ != nullptr) TRY(cluster_->Configure(options));
  TRY(group_, Group::Open(std::move(options), *machine_));
  return Ok();
}

void Node::CloseGroup() {
  for (const auto& shard : shards_) shard->keyspace().snapshotter().Abandon();
  group_.reset();
}

Broker& Node::BrokerFor(const Client& client) {
  return client.is_sentinel ? *sentinel_broker_ : *broker_;
}

std::shared_ptr<const Settings> Node::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

Status Node::ChangeSettings(std::span<const std::string_view> names_and_values) {
  const std::lock_guard changing(change_mutex_);
  const std::shared_ptr<const Settings> former = settings();
  TRY(const Settings changed, WithChanges(*former, names_and_values));
  if (changed.maxclients > former->maxclients) TRY(CheckFileLimit(changed));
  TRY(certificates_->Update(changed, names_and_values));
  if (changed.maxmemory != former->maxmemory) memory_.LimitChanged();
  {
    const std::lock_guard lock(mutex_);
    settings_ = std::make_shared<const Settings>(changed);
  }
  ++settings_version_;
  SetLogLevel(changed.loglevel);
  RecountClientBuffers(*this);
  serves_stale_ = changed.replica_serve_stale_data;
  UpdateGroup(*group_, *former, changed);
  worker(0).loop().Post([this] { EvictInBackground(); });
  return Ok();
}

Status Node::RewriteSettings(const Settings& stored) {
  const std::lock_guard changing(change_mutex_);
  return RewriteConfigFile(stored);
}

std::string Node::Misplacement() const { return misplaced_ ? group_->status().misplaced : ""; }

Status Node::StaleError() const {
  if (const std::string why = Misplacement(); !why.empty()) return Error(why);
  return Error("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
}

void Node::SetRole(bool is_loading, bool is_leading) {
  // In such an order that a node on its way to or from leading never seems a loaded replica.
  if (is_loading) loading_ = true;
  leading_ = is_leading;
  loading_ = is_loading;
}

void Node::SetBusy(Status error) {
  const std::lock_guard lock(mutex_);
  busy_ = !error.ok();
  busy_error_ = std::move(error);
}

Status Node::BusyError() const {
  const std::lock_guard lock(mutex_);
  return busy_error_;
}

void Node::SetRefusal(Status error) {
  const std::lock_guard lock(mutex_);
  refusal_ = std::move(error);
}

Status Node::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

void Node::NoteProgress() {
  ++progress_;
  for (const auto& worker : workers_) worker->NoteProgress();
}

void Node::ServePutOffWaiters(ShardWorker& from) {
  if (serving_put_off_.exchange(true)) return;
  scheduler_->Submit(&from, Job::Kind::kBorrow, all_shards(), [this](Work& work) {
    serving_put_off_ = false;
    if (!work.ticket().paused) BlockedTable::ServePutOff(work);
  });
}

void Node::Tick() {
  if (pause_.EndIfDue(MonotonicMs())) AnnouncePause(*this);
  RecountClientBuffers(*this);
  memory_.NotePeak();
  compactor_->Look(worker(0));
  traffic_->Sample();
  trouble_->profile().Tick();
  saver_->Tick();
  EvictInBackground();
}

// Brings the node under a limit that was lowered, or that its last write passed.
void Node::EvictInBackground() {
  const Settings& settings = *worker(0).settings();
  if (settings.maxmemory == 0 || memory_.used() <= settings.maxmemory || !leading() ||
      settings.maxmemory_policy == EvictionPolicy::kNoEviction || evicting_.exchange(true)) {
    return;
  }
  const auto evicted = std::make_shared<bool>(false);
  scheduler_->Submit(
      &worker(0), Job::Kind::kBorrow, all_shards(),
      [evicted](Work& work) { *evicted = work.MayChangeUnasked() && work.MayGrow().ok(); },
      [this, evicted] {
        evicting_ = false;
        if (*evicted) worker(0).loop().Post([this] { EvictInBackground(); });
      });
}

}  // namespace holdfast
