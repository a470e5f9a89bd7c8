#include "dataset/shard_reader.h"

#include <algorithm>

#include "dataset/text.h"
#include "dataset/video_cells.h"
#include "io/gzip_cursors.h"
#include "io/open_objects.h"
#include "io/views.h"

namespace feedline::dataset {
namespace {

// A sample up to this size comes in one read: if most of it is wanted, and if not.
constexpr uint64_t kWantedWholeBytes = uint64_t{32} << 20;
constexpr uint64_t kUnwantedWholeBytes = uint64_t{64} << 10;

struct SampleMember {
  std::string name;
  std::string extension;
  uint64_t data = 0;
  uint64_t size = 0;
  bool is_link = false;
};

Cell::Type member_type(std::string_view extension) {
  const std::string_view last = extension.substr(extension.rfind('.') + 1);
  if (last == "txt" || last == "text" || last == "transcript") return Cell::Type::kString;
  if (last == "json" || last == "jsn") return Cell::Type::kJson;
  for (const char* number : {"cls", "cls2", "class", "count", "index", "inx", "id"}) {
    if (last == number) return Cell::Type::kUntyped;
  }
  return Cell::Type::kBytes;
}

// The places in `members` of those that make the selector's cell.
std::vector<size_t> chosen_members(const Selector& selector,
                                   const std::vector<SampleMember>& members) {
  std::vector<size_t> chosen;
  size_t best_rank = SIZE_MAX;
  for (size_t place = 0; place < members.size(); ++place) {
    const auto rank = selector.rank(members[place].extension);
    if (!rank || (!selector.is_pattern() && *rank > best_rank)) continue;
    if (!selector.is_pattern() && *rank < best_rank) chosen.clear();
    best_rank = *rank;
    chosen.push_back(place);
  }
  std::vector<std::string> names;
  if (chosen.empty()) {
    for (const SampleMember& member : members) names.push_back(member.extension);
    throw BadData(no_such_member("The sample", selector, names));
  }
  for (const size_t place : chosen) names.push_back(members[place].extension);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw BadData("The sample has more than one member " + in_quotes(*twice) +
                  ". Give each sample its own key, and pack the shard again");
  }
  return chosen;
}

// A plain shard, whose members are read long after their headers were.
class UnchangedShard final : public io::Object {
 public:
  UnchangedShard(std::shared_ptr<const Object> file, const io::Version& version)
      : file_(std::move(file)), version_(version) {}

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] uint64_t size() const override { return file_->size(); }
  [[nodiscard]] size_t read_at(uint64_t offset, std::span<uint8_t> into) const override {
    const size_t done = file_->read_at(offset, into);
    file_->expect(version_);
    return done;
  }
  void expect(const io::Version& version) const override { file_->expect(version); }
  [[nodiscard]] std::string identity() const override { return file_->identity(); }

 private:
  std::shared_ptr<const Object> file_;
  io::Version version_;
};

class ShardReader final : public Reader {
 public:
  ShardReader(std::shared_ptr<const WebDataset> source, std::vector<Selector> selectors,
              uint64_t places)
      : source_(std::move(source)),
        selectors_(std::move(selectors)),
        files_(std::make_shared<io::OpenObjects>(places + 64)),
        cursors_(places, std::clamp(16 * source_->mean_sample_bytes(), uint64_t{64} << 10,
                                    uint64_t{16} << 20)) {
    const Entries extensions(source_->index(), source_->root().extensions);
    uint64_t unwanted_bytes = 0;
    for (uint64_t number = 0; number < extensions.size(); ++number) {
      const Entry use = extensions[number];
      if (std::ranges::none_of(selectors_, [&](auto& each) { return !!each.rank(use.text); })) {
        unwanted_bytes += use.offset;
      }
    }
    mostly_wanted_ = unwanted_bytes <= source_->root().bytes / 2;
    wants_video_ = std::ranges::any_of(selectors_, [](auto& each) { return each.column().video; });
  }

  [[nodiscard]] std::vector<Cell> read(uint64_t sample) override {
    const Entry entry = source_->entry(sample);
    const Shard& shard = source_->shard(entry.tag);
    const uint64_t size = entry.size * kTarBlockBytes;
    // A compressed shard cannot be read by position.
    const bool in_parts = wants_video_ && shard.is_gzip == 0 && size > kMostWholeVideoBytes;
    std::shared_ptr<const io::Object> file;
    io::Window window(
        [&](uint64_t offset, std::span<uint8_t> into) {
          return fetch(*file, entry.tag, offset, into);
        },
        entry.offset + size);

    std::vector<SampleMember> members;
    if (!std::ranges::all_of(selectors_, &Selector::is_key)) {
      file = files_->open(source_->path(entry.tag));
      const bool whole = (mostly_wanted_ && !in_parts) || shard.is_gzip != 0;
      if (size <= (whole ? kWantedWholeBytes : kUnwantedWholeBytes))
        window.view(entry.offset, size);
      members = list_members(window, entry);
    }
    std::vector<Cell> cells;
    cells.reserve(selectors_.size());
    for (const Selector& selector : selectors_) {
      cells.push_back(selector.is_key() ? text_cell(Cell::Type::kString, entry.text)
                                        : cell(selector, members, window, entry.tag, in_parts));
    }
    return cells;
  }

  void cancel() override { cursors_.cancel(); }

 private:
  // The file is checked after it is read, so that no change can slip between the two.
  size_t fetch(const io::Object& file, uint32_t number, uint64_t offset, std::span<uint8_t> into) {
    const Shard& shard = source_->shard(number);
    size_t done = 0;
    try {
      done = shard.is_gzip != 0
                 ? cursors_.read_at(file, number, checkpoint_before(shard, offset), offset, into)
                 : file.read_at(offset, into);
    } catch (const BadData&) {
      file.expect(shard.version);
      throw;
    }
    file.expect(shard.version);
    if (done < into.size()) io::fail_as_changed(file.name());
    return done;
  }

  [[nodiscard]] std::optional<io::Checkpoint> checkpoint_before(const Shard& shard,
                                                                uint64_t offset) const {
    const auto all = source_->index().array<ShardCheckpoint>(shard.checkpoints);
    const auto after = std::ranges::upper_bound(all, offset, {}, &ShardCheckpoint::inflated_offset);
    if (after == all.begin()) return std::nullopt;
    const ShardCheckpoint& last = after[-1];
    return io::Checkpoint{last.inflated_offset, last.stored_offset, last.bits,
                          source_->index().bytes(last.history)};
  }

  std::vector<SampleMember> list_members(io::Window& window, const Entry& entry) const {
    const std::string& path = source_->path(entry.tag);
    std::vector<SampleMember> members;
    TarWalker walker(window, path, entry.offset);
    while (walker.offset() < entry.offset + (entry.size * kTarBlockBytes)) {
      const TarMember* const member = walker.next();
      if (member == nullptr) io::fail_as_changed(path);
      const auto name = sample_part(*member);
      if (!name) continue;
      if (name->key != entry.text) io::fail_as_changed(path);
      members.push_back({member->name, lower_case(name->extension), member->data, member->size,
                         member->kind == TarMember::Kind::kHardLink});
    }
    return members;
  }

  Cell cell(const Selector& selector, const std::vector<SampleMember>& members, io::Window& window,
            uint32_t number, bool in_parts) const {
    Cell list{Cell::Type::kList, {}, {}, {}};
    std::vector<size_t> chosen = chosen_members(selector, members);
    // tar stores a folder's files in any order.
    if (selector.column().video) {
      std::ranges::stable_sort(chosen, naturally_before,
                               [&](size_t place) { return std::string_view(members[place].name); });
    }
    for (const size_t place : chosen) {
      const SampleMember& member = members[place];
      std::string origin = source_->path(number) + ":" + member.name;
      ShardLink content{0, member.data, member.size};
      if (member.is_link) {
        const auto links = source_->index().array<ShardLink>(source_->shard(number).links);
        const auto link = std::ranges::lower_bound(links, member.data, {}, &ShardLink::link);
        if (link == links.end() || link->link != member.data) {
          throw BadData(origin +
                        " is a hard link to a file that the shard lacks. Pack it again "
                        "with `tar --hard-dereference`");
        }
        content = *link;
      }
      if (in_parts && selector.column().video) {
        list.items.push_back(unread_member(std::move(origin), content, number));
        continue;
      }
      check_media_size(origin, content.size);
      list.items.push_back({selector.media() ? Cell::Type::kBytes : member_type(member.extension),
                            window.copy(content.data, content.size),
                            std::move(origin),
                            {}});
    }
    return std::move(selector.is_pattern() ? list : list.items.front());
  }

  [[nodiscard]] Cell unread_member(std::string origin, ShardLink content, uint32_t number) const {
    const auto open = [source = source_, files = files_, content, number](const std::string& name) {
      auto shard = std::make_shared<UnchangedShard>(files->open(source->path(number)),
                                                    source->shard(number).version);
      return io::part_of(std::move(shard), content.data, content.size, name);
    };
    return {Cell::Type::kUnread, {}, std::move(origin), {}, open};
  }

  std::shared_ptr<const WebDataset> source_;
  std::vector<Selector> selectors_;
  bool mostly_wanted_ = true;
  bool wants_video_ = false;
  // Unread cells share it.
  std::shared_ptr<io::OpenObjects> files_;
  io::GzipCursors cursors_;
};

}  // namespace

std::unique_ptr<Reader> make_shard_reader(std::shared_ptr<const WebDataset> source,
                                          std::vector<Selector> selectors, uint64_t places) {
  return std::make_unique<ShardReader>(std::move(source), std::move(selectors),
                                       std::min<uint64_t>(places, UINT32_MAX));
}

std::string no_such_member(const std::string& holder, const Selector& selector,
                           std::span<const std::string> extensions) {
  std::string message = no_such_column(holder, selector.name(), extensions);
  for (const std::string& extension : extensions) {
    const std::string last = extension.substr(extension.rfind('.') + 1);
    if (!selector.rank(last)) continue;
    return message + ". A member's key ends at the first dot of its name, and all the rest, here " +
           in_quotes(extension) + ", is its column. Rename the members so that keys have no dot, " +
           "or ask for " + in_quotes("*." + last) + " to get a list";
  }
  return message;
}

}  // namespace feedline::dataset
