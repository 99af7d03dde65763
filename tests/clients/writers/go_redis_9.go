package main

import (
	"context"

	"github.com/redis/go-redis/v9"
)

func connect(sentinels []string) (string, func(string, int) error) {
	options := redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: sentinels}
	client := redis.NewFailoverClient(&options)
	return redis.Version(), func(key string, member int) error {
		return client.SAdd(context.Background(), key, member).Err()
	}
}
