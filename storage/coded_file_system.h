#pragma once

#include "base/result.h"

namespace rocksdb {
class Env;
}

namespace holdfast {

ErrorCode CodeOfErrno(int number);

// The real file system. Of most error numbers RocksDB keeps only the text, so this notes errno as
// each call fails: a quota that is used up becomes NoSpace, and a shortage of descriptors or memory
// becomes retryable. Any thread may call it.
rocksdb::Env& CodedFileSystem();

// The code of the calling thread's last failure there since the previous call, or kOther.
ErrorCode TakeFileErrorCode();

}  // namespace holdfast
