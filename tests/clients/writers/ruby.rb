# A writer on ruby-redis. sentinel_writers.py says what it does.
require "redis"

$stdout.sync = true
library, count, *ports = ARGV
sentinels = ports.map { |port| { host: "127.0.0.1", port: Integer(port) } }
client = Redis.new(url: "redis://mymaster", sentinels: sentinels, role: :master)
puts "version #{Redis::VERSION}"
Integer(count).times do |number|
  begin
    client.sadd?(library, number)
    puts "ok #{number} #{Time.now.to_f}"
  rescue Redis::BaseError => error
    puts "error #{error.class}: #{error.message}"
  end
  sleep 0.01
end
