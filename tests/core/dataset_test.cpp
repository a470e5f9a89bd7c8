#include <gtest/gtest.h>
#include <zlib.h>

#include <atomic>
#include <fstream>
#include <random>

#include "dataset/webdataset.h"
#include "exercise_sources.h"

namespace feedline::dataset {
namespace {

std::string tar_member(const std::string& name, std::string content, char type = '0',
                       const std::string& target = "") {
  std::string header(512, '\0');
  header.replace(0, name.size(), name).replace(157, target.size(), target).replace(257, 5, "ustar");
  std::snprintf(&header[124], 12, "%011o", static_cast<unsigned>(content.size()));
  header[155] = ' ';
  header[156] = type;
  mend_checksums(header);
  content.resize((content.size() + 511) / 512 * 512);
  return header + content;
}

// With many small blocks, and so many places for a checkpoint.
std::string gzipped(std::string plain) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 1, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string letters(size_t size, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(size, '\0');
  for (char& each : text) each = static_cast<char>('a' + (random() % 9));
  return text;
}

// `marks` are the bytes that mean something to the parser.
std::string mutated(std::string text, std::minstd_rand& random, std::string_view marks) {
  for (auto left = 1 + (random() % 4); left > 0; --left) {
    // Half of the changes to a tar fall on the fields of a header.
    size_t at = random() % text.size();
    if (text.size() > 2048 && random() % 2 == 0) at = (at / 512 * 512) + 124 + (random() % 40);
    text[at % text.size()] = marks[random() % marks.size()];
  }
  if (random() % 8 == 0) text.resize(random() % text.size());
  return text;
}

TEST(Shards, MutatedTarsAreIndexedOrRefused) {
  const std::string tar = tar_member("pax", "18 path=ab/cd.jpg\n12 size=600\n", 'x') +
                          tar_member("cut", letters(600, 1)) + tar_member("long", "e.f.txt", 'L') +
                          tar_member("cut", letters(900, 2)) +
                          tar_member("g.jpg", "", '1', "ab/cd.jpg") + std::string(1024, '\0');
  ASSERT_EQ(exercise_shard(tar), 3);
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < 300; ++round) {
    std::string changed = mutated(tar, random, std::string_view("0179xLKgS ./=\n\x80\xff\0", 17));
    mend_checksums(changed);
    accepted += exercise_shard(round % 4 == 0 ? gzipped(changed) : changed) > 0 ? 1 : 0;
  }
  EXPECT_GT(accepted, 50);
  EXPECT_LT(accepted, 300);
}

TEST(Manifests, MutatedTextIsIndexedOrRefused) {
  std::minstd_rand random(1);
  for (const std::string text : {
           "Title\n\nfile,text\r\na.jpg,\"a \"\"b\"\",\nc\"\r\nb.jpg,d",
           "file\ttext\na.jpg\t\"a\" b\nb.jpg\t5\"\n",
           R"({"n": [1], "rows": [{"a": "\u00e9\"", "b": [1, {}]}, {"a": null}]})",
           "{\"a\": \"b\\\\\"}\n{\"a\": -1.5, \"c\": NaN}\n",
       }) {
    ASSERT_EQ(exercise_manifest(text), 2) << text;
    for (int round = 0; round < 120; ++round) {
      EXPECT_NO_THROW(exercise_manifest(mutated(text, random, "\"\\,;\t\r\n{}[]: a\xff")));
    }
  }
}

TEST(GzipCursors, InflateEachByteOnceForReadsThatOvertakeEachOther) {
  constexpr size_t kPiece = 1000;
  constexpr size_t kPieces = 200;
  const std::string plain = letters(kPiece * kPieces, 1);
  const MemoryObject file(gzipped(plain));
  io::GzipCursors cursors(3, 4 * kPiece);
  std::string piece(kPiece, '\0');
  for (size_t step = 0; step < kPieces; ++step) {
    for (uint64_t shard = 0; shard < 3; ++shard) {
      const size_t offset = (step ^ 3) * kPiece;
      cursors.read_at(file, shard, {}, offset, {reinterpret_cast<uint8_t*>(piece.data()), kPiece});
      ASSERT_EQ(piece, plain.substr(offset, kPiece));
    }
  }
  EXPECT_EQ(cursors.inflated_bytes(), 3 * plain.size());
  cursors.cancel();
  EXPECT_THROW(cursors.read_at(file, 0, {}, 0, {}), StorageError);
}

TEST(Shards, ThreadsReadTheSameSamplesFromPlainAndGzippedShards) {
  constexpr unsigned kSamples = 150;
  const ScratchFolder folder;
  std::string tar;
  for (unsigned key = 0; key < kSamples; ++key) {
    tar += tar_member(std::to_string(key) + ".txt", letters(9000, key + 1));
  }
  tar.append(1024, '\0');
  const std::vector<std::string> paths = {folder.path() / "a.tar", folder.path() / "b.tar"};
  std::ofstream(paths[0]) << tar;
  std::ofstream(paths[1]) << gzipped(tar);
  Crew crew;
  ShardList list{{}, std::make_shared<store::Store>()};
  for (const std::string& path : paths) list.objects.push_back({path, {}});
  const auto reader = open_webdataset(list, folder.path(), crew).source->select({{"txt"}}, 2);
  crew.run(size_t{2} * kSamples, [&](size_t turn) {
    const unsigned key = turn / 2;
    const auto cells = reader->read(key + (turn % 2 * kSamples));
    EXPECT_EQ(text_of(cells.at(0).bytes.bytes()), letters(9000, key + 1));
  });
}

TEST(Crews, ReportTheLowestFailureAndStopTheTasksAfterIt) {
  Crew crew;
  std::atomic<bool> later_failed = false;
  const auto task = [&](size_t number) {
    while (number == 2 || (number == 0 && !later_failed)) crew.check();
    later_failed = true;
    throw BadData(std::to_string(number));
  };
  try {
    crew.run(3, task);
    FAIL();
  } catch (const BadData& error) {
    EXPECT_STREQ(error.what(), "0");
  }
}

}  // namespace
}  // namespace feedline::dataset
