# Usage: ruby sidekiq_jobs.rb PORT
# Enqueues jobs, and starts Sidekiq on this same file to run them.
require "sidekiq"
require "sidekiq/api"

ENV["REDIS_URL"] = "redis://127.0.0.1:#{Integer(ARGV[0])}/0" unless Sidekiq.server?

class RecordJob
  include Sidekiq::Worker
  sidekiq_options retry: 0

  def perform(number)
    raise "negative" if number.negative?

    Sidekiq.redis { |redis| redis.hincrby("runs", number, 1) }
  end
end

unless Sidekiq.server?
  Sidekiq::Client.push_bulk("class" => RecordJob, "args" => (-1..19).map { |number| [number] })
  RecordJob.perform_in(3600, 20)
  Sidekiq::ScheduledSet.new.each(&:add_to_queue)
  worker = spawn("sidekiq", "--require", File.expand_path(__FILE__), "--concurrency", "4")
  runs = -> { Sidekiq.redis { |redis| redis.hvals("runs") } }
  begin
    sleep 0.02 until runs.call.size == 21 && Sidekiq::DeadSet.new.size == 1
    sleep 0.02 until Sidekiq::ProcessSet.new.size == 1
  ensure
    Process.kill("TERM", worker)
    Process.wait(worker)
  end
  raise "a job ran twice" unless runs.call.uniq == ["1"]
  raise "jobs are left" unless Sidekiq::Stats.new.enqueued.zero?
end
