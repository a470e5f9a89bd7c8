#include "store/remote_object.h"

#include <algorithm>
#include <future>
#include <list>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/signals.h"

namespace feedline::store {
namespace {

class RemoteObject final : public io::Object {
 public:
  RemoteObject(std::shared_ptr<const Access> access, Stamped object, const Buffering& buffering)
      : access_(std::move(access)),
        object_(std::move(object)),
        name_(shown(object_.location)),
        buffering_(buffering) {}

  ~RemoteObject() override {
    for (const auto& block : blocks_) *block->dropped = true;
  }

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] uint64_t size() const override { return object_.stamp.size; }
  [[nodiscard]] bool is_remote() const override { return true; }
  // Every response has been checked against the stamp.
  void expect(const io::Version& /*version*/) const override {}
  [[nodiscard]] std::string identity() const override {
    return object_.stamp.tag == 0 ? "" : identity_of(object_);
  }

  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    size_t done = 0;
    for (; done < into.size() && offset + done < size();) {
      const std::shared_ptr<Block> block = find((offset + done) / buffering_.block_bytes);
      const Bytes bytes = await(block).subspan((offset + done) % buffering_.block_bytes);
      const size_t count = std::min(bytes.size(), into.size() - done);
      std::copy_n(bytes.data(), count, into.data() + done);
      done += count;
    }
    return done;
  }

 private:
  // Its thread shares nothing with the object, which may therefore end first.
  struct Block {
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    Block(const RemoteObject& owner, uint64_t which) : number(which) {
      const uint64_t offset = number * owner.buffering_.block_bytes;
      const uint64_t size = std::min(owner.buffering_.block_bytes, owner.size() - offset);
      std::packaged_task<Buffer()> task(
          [access = owner.access_, object = owner.object_, stop = dropped, offset, size] {
            return access->read(object, offset, size, [&] {
              if (*stop || access->cancelled()) fail_as_cancelled();
            });
          });
      bytes = task.get_future();
      const SignalsBlocked blocked;
      std::thread(std::move(task)).detach();
    }
    // The wait has a limit, since the thread may need a lock that this one holds: Python's.
    ~Block() {
      *dropped = true;
      bytes.wait_for(std::chrono::milliseconds(250));
    }

    uint64_t number;
    std::shared_ptr<std::atomic<bool>> dropped = std::make_shared<std::atomic<bool>>(false);
    std::shared_future<Buffer> bytes;
  };
  using Blocks = std::list<std::shared_ptr<Block>>;

  // Makes it the latest.
  std::shared_ptr<Block> touch(uint64_t number) const {
    const auto found =
        std::ranges::find_if(blocks_, [&](auto& each) { return each->number == number; });
    if (found == blocks_.end())
      return blocks_.emplace_front(std::make_shared<Block>(*this, number));
    blocks_.splice(blocks_.begin(), blocks_, found);
    return blocks_.front();
  }

  std::shared_ptr<Block> find(uint64_t number) const {
    // Dropping a block may wait, so it happens outside the lock.
    Blocks dropped;
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Block> block = touch(number);
    if (number == last_) return block;
    ahead_ = number == last_ + 1 ? std::min(buffering_.blocks_ahead, (2 * ahead_) + 2) : 0;
    last_ = number;
    for (uint64_t next = number + 1;
         next <= number + ahead_ && next * buffering_.block_bytes < size(); ++next) {
      touch(next);
    }
    while (blocks_.size() > buffering_.blocks_kept + buffering_.blocks_ahead) {
      dropped.splice(dropped.begin(), blocks_, std::prev(blocks_.end()));
    }
    return block;
  }

  Bytes await(const std::shared_ptr<Block>& block) const {
    const Check check = access_->check();
    while (block->bytes.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
      check();
    try {
      return block->bytes.get().bytes();
    } catch (...) {
      // A later read tries again.
      const std::scoped_lock lock(mutex_);
      blocks_.remove(block);
      throw;
    }
  }

  std::shared_ptr<const Access> access_;
  Stamped object_;
  std::string name_;
  Buffering buffering_;
  mutable std::mutex mutex_;
  // The block that was read last. Before the first read, it is next to none.
  mutable uint64_t last_ = UINT64_MAX - 1;
  mutable size_t ahead_ = 0;
  // The latest comes first.
  mutable Blocks blocks_;
};

}  // namespace

std::shared_ptr<const io::Object> open_remote(std::shared_ptr<const Access> access, Stamped object,
                                              const Buffering& buffering) {
  return std::make_shared<RemoteObject>(std::move(access), std::move(object), buffering);
}

}  // namespace feedline::store
