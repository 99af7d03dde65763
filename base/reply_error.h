// Errors as RESP carries them. The first word is the code, as in "READONLY You can't write ...".
#pragma once

#include <string_view>

#include "base/result.h"

namespace holdfast {

// The error with this whole text, and the code that its first word stands for.
[[gnu::cold]] Status ReplyError(std::string_view reply);

// `status` as a client may be sent it: with ERR in front, unless its code is one of a reply.
Status AsReply(Status status);

}  // namespace holdfast
