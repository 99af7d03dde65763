<?php
// A writer on phpredis or Predis. sentinel_writers.py says what it does.

// phpredis leaves it to the application to ask the Sentinels, and to ask again after an error.
function connectToPrimary(array $ports): Redis
{
    foreach ($ports as $port) {
        try {
            $sentinel = version_compare(phpversion('redis'), '6', '<')
                ? new RedisSentinel('127.0.0.1', (int) $port)
                : new RedisSentinel(['host' => '127.0.0.1', 'port' => (int) $port]);
            if ($address = $sentinel->getMasterAddrByName('mymaster')) {
                $client = new Redis();
                $client->connect($address[0], (int) $address[1]);
                return $client;
            }
        } catch (RedisException) {
            continue;
        }
    }
    throw new RedisException('No Sentinel named a primary that is up');
}

function phpredis(array $ports): array
{
    $client = null;
    $add = function (string $key, int $member) use ($ports, &$client) {
        try {
            $client ??= connectToPrimary($ports);
            if ($client->sAdd($key, $member) === false) {
                throw new RedisException((string) $client->getLastError());
            }
        } catch (RedisException $error) {
            $client = null;
            throw $error;
        }
    };
    return [phpversion('redis'), $add];
}

function predis(array $ports): array
{
    require 'Predis/Autoloader.php';
    Predis\Autoloader::register();
    $sentinels = array_map(fn ($port) => "tcp://127.0.0.1:$port", $ports);
    $client = new Predis\Client($sentinels, ['replication' => 'sentinel', 'service' => 'mymaster']);
    return [Predis\Client::VERSION, fn (string $key, int $member) => $client->sadd($key, [$member])];
}

[, $library, $count] = $argv;
$ports = array_slice($argv, 3);
[$version, $add] = $library === 'Predis' ? predis($ports) : phpredis($ports);
echo "version $version\n";
for ($number = 0; $number < (int) $count; $number++) {
    try {
        $add($library, $number);
        printf("ok %d %.4f\n", $number, microtime(true));
    } catch (Exception $error) {
        printf("error %s: %s\n", $error::class, $error->getMessage());
    }
    usleep(10000);
}
