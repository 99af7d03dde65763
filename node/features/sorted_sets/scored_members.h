// Replying with, adding and storing the members of sorted sets. For the thread that runs the
// command.
#pragma once

#include <span>

#include "node/command/call.h"
#include "storage/types/zset.h"

namespace holdfast {

// Writes an array of members. Scores alternate with them in RESP2, and make pairs in RESP3.
class MemberArray {
 public:
  MemberArray(Reply& reply, size_t members, bool with_scores)
      : reply_(reply), with_scores_(with_scores) {
    reply.Array(with_scores && !reply.resp3() ? 2 * members : members);
  }

  void operator()(ScoredMember scored) const {
    if (with_scores_ && reply_.resp3()) reply_.Raw("*2\r\n");
    reply_.Bulk(scored.member);
    if (with_scores_) reply_.Double(scored.score);
  }

 private:
  Reply& reply_;
  bool with_scores_;
};

// In Redis a small set drops the sign of -0, and a big one keeps it.
inline double AsStored(double score, bool small) { return small && score == 0 ? 0 : score; }

struct AddOptions {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool count_changed = false;
  bool increment = false;  // There is one member then.
};

// Does and answers a ZADD on the key in argument 1.
Status AddMembers(Call& call, std::span<const ScoredMember> members, const AddOptions& options);

void SortMembers(std::span<ScoredMember> members);

// Replaces a key with a set of distinct members, or deletes it if there are none, and replies with
// their number. They may point into the key's present value. It sorts them.
Status StoreMembers(Call& call, size_t key, std::span<ScoredMember> members,
                    std::string_view event);

}  // namespace holdfast
