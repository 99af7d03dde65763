#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace holdfast {

// Remembers which epoch last wrote each key of a keyspace, and so which epoch a reply must wait
// for. Keys share a place by their hash, so the answer may be too new, but is never too old. Epochs
// up to `settled` need no waiting for. One thread at a time: the one that has the keyspace.
class WriteEpochs {
 public:
  WriteEpochs();

  void NoteWrite(uint64_t hash, uint64_t epoch) {
    by_hash_[hash % kPlaces] = newest_ = consulted_ = epoch;
  }
  void NoteWriteOfAll(uint64_t epoch) { floor_ = newest_ = consulted_ = epoch; }

  void NoteRead(uint64_t hash, uint64_t settled) {
    if (newest_ > settled) Consult(hash);
  }
  void NoteReadOfAll(uint64_t settled) {
    if (newest_ > settled) consulted_ = newest_;
  }

  // The newest epoch that wrote something read or written since ForgetConsulted, or 0.
  uint64_t consulted() const { return consulted_; }
  void ForgetConsulted() { consulted_ = 0; }

 private:
  static constexpr size_t kPlaces = 8192;

  void Consult(uint64_t hash);

  // The newest epoch that wrote a key, by hash; that wrote any key; and that wrote them all.
  std::vector<uint64_t> by_hash_;
  uint64_t newest_ = 0;
  uint64_t floor_ = 0;
  uint64_t consulted_ = 0;
};

}  // namespace holdfast
