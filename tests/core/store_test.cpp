#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>

#include "base/random.h"
#include "exercise_store.h"
#include "scratch_folder.h"
#include "store/shelf.h"
#include "store/signature.h"

namespace feedline::store {
namespace {

std::string object_bytes(size_t size, uint64_t key) {
  std::string bytes(size, '\0');
  Random random(key);
  for (char& each : bytes) each = static_cast<char>(random.next());
  return bytes;
}

// A server's answer to what the download asks for.
struct Answer {
  Head head;
  std::string_view body;
};

Answer answer(std::string_view object, const Download& download, bool ranges,
              std::string_view etag) {
  Answer made{{}, object};
  const std::string range = download.range();
  const std::string whole = std::to_string(object.size());
  if (!ranges || range.empty()) {
    made.head.add_line("HTTP/1.1 200 OK\r\n");
    made.head.add_line("Content-Length: " + whole + "\r\n");
  } else if (const size_t first = std::stoul(range); first >= object.size()) {
    made.head.add_line("HTTP/1.1 416 Range Not Satisfiable\r\n");
    made.body = "<Error/>";
  } else {
    const size_t last =
        range.ends_with('-') ? SIZE_MAX - 1 : std::stoul(range.substr(range.find('-') + 1));
    made.body = object.substr(first, last + 1 - first);
    made.head.add_line("HTTP/1.1 206 Partial Content\r\n");
    made.head.add_line("content-range: bytes " + std::to_string(first) + "-" +
                       std::to_string(first + made.body.size() - 1) + "/" + whole);
  }
  if (!etag.empty()) made.head.add_line("ETag: " + std::string(etag) + "\r\n");
  return made;
}

TEST(Download, BrokenAndOverlappingResponsesGiveTheWantedBytes) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string object = object_bytes(random.below(300), round);
    const Want want{random.below(object.size() + 2),
                    random.below(2) == 0 ? Want::kAll : 1 + random.below(300),
                    {}};
    const std::string_view etag = random.below(4) == 0 ? "" : "\"a\"";
    Download download("object", want);
    std::vector<std::pair<Download::Pen, std::string_view>> running;
    while (!download.complete()) {
      if (running.empty() || (running.size() < 2 && random.below(8) == 0)) {
        const Answer made = answer(object, download, random.below(4) > 0, etag);
        running.emplace_back(download.begin(made.head), made.body);
      }
      const auto one = running.begin() + static_cast<int>(random.below(running.size()));
      const std::string_view piece = one->second.substr(0, 1 + random.below(90));
      one->second.remove_prefix(piece.size());
      const bool goes_on = download.write(one->first, bytes_of(piece));
      if (goes_on && one->second.empty()) download.end(one->first);
      if (!goes_on || one->second.empty() || random.below(8) == 0) running.erase(one);
    }
    ASSERT_EQ(text_of(download.take().bytes.bytes()),
              object.substr(std::min(want.offset, object.size()), want.size))
        << round;
  }
}

TEST(Download, TwoStatesOfAnObjectAreNeverJoined) {
  const std::string object = object_bytes(100, 0);
  for (const auto& [size, etag] : {std::pair<size_t, const char*>{100, "b"}, {90, "a"}, {5, "a"}}) {
    Download download("object", {});
    Download::Pen pen = download.begin(answer(object, download, true, "W/\"a\"").head);
    download.write(pen, bytes_of(object).first(10));
    EXPECT_EQ(download.range(), "10-");
    EXPECT_THROW(download.begin(answer(object.substr(0, size), download, true, etag).head),
                 StorageError);
  }
}

TEST(Listing, MutatedAnswersAreReadOrRefused) {
  const std::array<std::string, 3> answers{
      "<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>a+b%2Bc&amp;</Key><Size>3"
      "</Size><ETag>&quot;x&quot;</ETag></Contents><CommonPrefixes><Prefix>d/</Prefix>"
      "</CommonPrefixes><EncodingType>url</EncodingType><NextContinuationToken>t"
      "</NextContinuationToken></ListBucketResult>",
      R"(<a href="../">..</a><a href="a%20b&amp;.jpg"></a><a href="d/"><a href="/up"><a href="?C=N">)",
      "HTTP/1.1 206 OK\nContent-Range: bytes 0-25/26\nETag: x\n\nabcdefghijklmnopqrstuvwxyz"};
  const ListingPage page = parse_s3_page(answers[0]);
  EXPECT_EQ(page.entries.at(0).name, "a b+c&");
  EXPECT_EQ(page.entries.at(0).stamp.tag, tag_of("x"));
  EXPECT_EQ(page.next, "t");
  EXPECT_EQ(parse_index_page(answers[1]).at(0).name, "a b&.jpg");
  Random random(2);
  constexpr std::string_view kMarks = "<>/\"%&.-:@?09\n";
  for (int round = 0; round < 1500; ++round) {
    std::string text = answers[round % 3];
    for (auto left = random.below(4); left > 0; --left)
      text[random.below(text.size())] = kMarks[random.below(kMarks.size())];
    EXPECT_LE(exercise_store(text), 5);
  }
}

// The expected signature is botocore's.
TEST(Signature, CoversTheTokenAndTheQuery) {
  const auto account =
      std::make_shared<const Account>(Account{"", "", true, "id", std::string(70, 's'), "tok", 0});
  const Address address{
      "https://b.s3.eu-west-1.amazonaws.com:443/a%20b%2B?list-type=2&prefix=x%2By", account,
      "eu-west-1"};
  EXPECT_EQ(signed_headers("GET", address, 1'700'000'000).back(),
            "Authorization: AWS4-HMAC-SHA256 Credential=id/20231114/eu-west-1/s3/aws4_request, "
            "SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, "
            "Signature=19a1dcc54bad79977b77d876349a2a794a8e498b8e680d8a21fa301c9346e4b0");
}

// The expected addresses are botocore's.
TEST(Address, FollowsThePartitionAndTheBucketsName) {
  const Account amazons{"", "", true, "", "", "", 0};
  for (const auto& [region, bucket, url] : std::vector<std::array<std::string, 3>>{
           {"us-gov-west-1", "abc", "https://abc.s3.us-gov-west-1.amazonaws.com"},
           {"us-gov-west-1", "a.b.c", "https://s3.us-gov-west-1.amazonaws.com/a.b.c"},
           {"us-gov-west-1", "AB_c", "https://s3.us-gov-west-1.amazonaws.com/AB_c"},
           {"us-gov-west-1", "ab-", "https://s3.us-gov-west-1.amazonaws.com/ab-"},
           {"cn-north-1", "abc", "https://abc.s3.cn-north-1.amazonaws.com.cn"},
           {"eusc-de-east-1", "abc", "https://abc.s3.eusc-de-east-1.amazonaws.eu"},
           {"us-iso-east-1", "abc", "https://abc.s3.us-iso-east-1.c2s.ic.gov"}}) {
    EXPECT_EQ(bucket_url(amazons, region, bucket), url);
  }
}

class Shelves : public testing::Test {
 protected:
  static constexpr uint64_t kLimitBytes = 1 << 20;
  static constexpr size_t kPieceBytes = 10'000;

  std::shared_ptr<Shelf> open(uint64_t data_set, uint64_t limit_bytes = kLimitBytes) {
    std::string fault;
    return Shelf::open(folder_.path(), limit_bytes, data_set, fault);
  }
  // Reads 300 pieces, keeps those that are missing, and counts the others.
  static size_t hits(Shelf& shelf, uint64_t stride) {
    size_t count = 0;
    for (uint64_t turn = 0; turn < 300; ++turn) {
      const uint64_t number = turn * stride % 300;
      const std::string piece =
          std::string(kPieceBytes, 'x').replace(0, 8, object_bytes(8, number));
      const PieceKey key{scramble(number + 1), number};
      const std::optional<Buffer> kept = shelf.get(key);
      if (!kept) shelf.put(key, bytes_of(piece));
      if (kept && text_of(kept->bytes()) != piece) ADD_FAILURE() << "other bytes were served";
      count += kept ? 1 : 0;
    }
    return count;
  }
  [[nodiscard]] uint64_t disk_bytes() const {
    uint64_t total = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      struct stat status{};
      ::stat(entry.path().c_str(), &status);
      total += status.st_blocks * 512;
    }
    return total;
  }
  [[nodiscard]] std::string path_of(uint64_t data_set) const {
    return folder_.path() / (hexadecimal(data_set) + "-1.shelf");
  }

 private:
  ScratchFolder folder_;
};

TEST_F(Shelves, AFullCacheKeepsTheSamePiecesInAnyOrder) {
  EXPECT_EQ(hits(*open(1), 1), 0);
  const size_t kept = hits(*open(1), 7);
  EXPECT_GT(kept, 0.95 * kLimitBytes / kPieceBytes);
  EXPECT_EQ(hits(*open(1), 11), kept);
  EXPECT_LE(disk_bytes(), kLimitBytes);
}

TEST_F(Shelves, OnlyADataSetThatNobodyHasOpenMakesRoom) {
  std::shared_ptr<Shelf> first = open(1);
  hits(*first, 1);
  hits(*open(2), 1);
  EXPECT_EQ(hits(*open(2), 1), 0);
  EXPECT_GT(hits(*first, 1), 90);
  first.reset();
  hits(*open(2), 1);
  EXPECT_GT(hits(*open(2), 1), 90);
  EXPECT_LE(disk_bytes(), kLimitBytes);
}

TEST_F(Shelves, ANewBoundIsFollowed) {
  hits(*open(1, kLimitBytes / 8), 1);
  hits(*open(1, 100 * kLimitBytes), 1);
  EXPECT_LT(hits(*open(1, 100 * kLimitBytes), 1), 300);
  EXPECT_EQ(hits(*open(1, 100 * kLimitBytes), 1), 300);
  hits(*open(1), 1);
  EXPECT_LE(disk_bytes(), kLimitBytes);
}

TEST_F(Shelves, DamageIsAMissAndIsMended) {
  hits(*open(1), 1);
  const size_t kept = hits(*open(1), 1);
  std::filesystem::resize_file(path_of(1), kLimitBytes / 2);
  std::fstream(path_of(1)).seekp(kLimitBytes / 4).put('?').flush();
  EXPECT_LT(hits(*open(1), 1), kept / 2);
  EXPECT_EQ(hits(*open(1), 1), kept);
  for (const int64_t key : {1, 2, 3}) {
    std::fstream(path_of(1)).seekp((key - 1) * 3000) << object_bytes(6000, key);
    hits(*open(1), 1);
  }
}

}  // namespace
}  // namespace feedline::store
