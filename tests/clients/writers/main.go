// A writer on go-redis. sentinel_writers.py says what it does. It is built with one of the other
// two files, which has connect for its major version.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

func main() {
	library := os.Args[1]
	count, err := strconv.Atoi(os.Args[2])
	if err != nil {
		panic(err)
	}
	var sentinels []string
	for _, port := range os.Args[3:] {
		sentinels = append(sentinels, "127.0.0.1:"+port)
	}
	version, add := connect(sentinels)
	fmt.Println("version", version)
	for number := 0; number < count; number++ {
		if err := add(library, number); err != nil {
			fmt.Println("error", err)
		} else {
			fmt.Printf("ok %d %.4f\n", number, float64(time.Now().UnixMicro())/1e6)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
