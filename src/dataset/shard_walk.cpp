#include "dataset/shard_walk.h"

#include <utility>

namespace feedline::dataset {

ShardWalk::ShardWalk(std::shared_ptr<const io::Object> file, std::function<void()> check)
    : file_(std::move(file)),
      check_(std::move(check)),
      inflater_(io::is_gzip(*file_) ? std::make_unique<io::Inflater>() : nullptr),
      window_([this](uint64_t offset, std::span<uint8_t> into) {
        check_();
        if (!inflater_) return file_->read_at(offset, into);
        inflater_->skip_to(*file_, offset, check_);
        return inflater_->read(*file_, into);
      }),
      walker_(window_, file_->name()) {
  find_member();
}

void ShardWalk::find_member() {
  while ((next_member_ = walker_.next()) != nullptr) {
    if (const auto name = sample_part(*next_member_)) {
      next_name_ = *name;
      return;
    }
  }
}

WalkedSample ShardWalk::next(const Wanted& wanted) {
  WalkedSample sample;
  do {
    sample.headers.add(*next_member_, next_name_);
    const SampleMember& member = sample.headers.members.back();
    if (!member.is_link && member.size <= kMostMediaBytes && wanted(member)) {
      sample.contents[member.data] = window_.copy(member.data, member.size);
    }
    // If the content was cut short, this throws.
    find_member();
  } while (!at_end() && next_name_.key == sample.headers.key);
  return sample;
}

uint64_t ShardWalk::stored_offset() const {
  if (at_end()) return file_->size();
  if (!inflater_) return next_member_->start;
  // The window has inflated further than that.
  return static_cast<uint64_t>(__uint128_t{inflater_->stored_offset()} * next_member_->start /
                               inflater_->offset());
}

}  // namespace feedline::dataset
