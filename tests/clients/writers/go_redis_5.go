package main

import "gopkg.in/redis.v5"

func connect(sentinels []string) (string, func(string, int) error) {
	options := redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: sentinels}
	client := redis.NewFailoverClient(&options)
	// This one does not know its minor version.
	return "5", func(key string, member int) error { return client.SAdd(key, member).Err() }
}
