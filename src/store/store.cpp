#include "store/store.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <thread>

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "io/url.h"
#include "store/verdict.h"

namespace feedline::store {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{100};

// For new credentials, another region or another time, which need no pause.
constexpr int kMostCorrections = 3;

// It doubles from 0.1 s to 15 s. Each takes a random half to all of that, so that the ranks of a
// job do not come back together.
Seconds backoff(uint32_t failures, const Head& head) {
  constexpr uint64_t kMostAskedS = 60;
  const double longest = std::min(0.05 * std::exp2(failures), 15.0);
  const double drawn =
      Random(Clock::now().time_since_epoch().count()).uniform(longest / 2, longest);
  return Seconds(drawn +
                 static_cast<double>(std::min(head.retry_after_s.value_or(0), kMostAskedS)));
}

void pause_for(Seconds time, const Check& check) {
  for (const auto end = Clock::now() + time; Clock::now() < end; check()) {
    std::this_thread::sleep_for(std::min<Seconds>(end - Clock::now(), kCheckInterval));
  }
}

Ending silence(double timeout_s) {
  Ending ending;
  ending.code = CURLE_OPERATION_TIMEDOUT;
  ending.detail =
      "timed out, with no byte for " + std::to_string(std::lround(timeout_s * 1000)) + " ms";
  return ending;
}

// A host that has never sent data may be a mistyped one, or one of the many in a table of URLs that
// are gone. One that only asks for patience gets it.
uint32_t retries_for(const Verdict& verdict, const Ending& ending, const Call& call,
                     bool is_proven) {
  constexpr uint32_t kWhileUnproven = 3;
  using enum Verdict::Action;
  if (verdict.action != kRetry && verdict.action != kRetryUnreached) return 0;
  if (is_proven || ending.head.status == 429 || ending.head.status == 503) return UINT32_MAX;
  if (call.may_be_dead && ending.code == CURLE_OPERATION_TIMEDOUT) return 1;
  return verdict.action == kRetryUnreached || call.may_be_dead ? kWhileUnproven : UINT32_MAX;
}

bool has_worked(const Call& call, const Ending& ending) {
  if (call.download != nullptr) return call.download->complete();
  // An earlier attempt may have removed it.
  if (call.method == Method::kDelete && ending.head.status == 404) return true;
  return ending.code == CURLE_OK && ending.head.status / 100 == 2;
}

}  // namespace

// One of the places that `concurrency` allows.
class Store::Turn {
 public:
  Turn(Process& process, size_t places, const Check& check) : process_(&process) {
    std::unique_lock lock(process.mutex);
    while (
        !process.freed.wait_for(lock, kCheckInterval, [&] { return process.in_flight < places; })) {
      lock.unlock();
      check();
      lock.lock();
    }
    ++process.in_flight;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const std::scoped_lock lock(process_->mutex);
    --process_->in_flight;
    process_->freed.notify_one();
  }

 private:
  Process* process_;
};

std::string Store::cache_fault() {
  Process& process = process_.get();
  const std::scoped_lock lock(process.mutex);
  return process.cache_fault;
}

void Store::note_cache_fault(const std::string& cause) {
  Process& process = process_.get();
  const std::scoped_lock lock(process.mutex);
  if (process.cache_fault.empty()) process.cache_fault = cause;
}

Fetched Store::get(const std::string& location, const Want& want, const Check& check) {
  Download download(shown(location), want);
  Call call;
  call.download = &download;
  call.may_be_dead = want.may_be_dead && !is_s3(location);
  perform(location, "", call, want.size == Want::kAll ? 0 : want.size, check);
  return download.take();
}

// HEAD would be refused for a signed URL, and its refusal would not say why.
Stamp Store::stamp(const std::string& location, const Check& check) {
  const Stamp found = get(location, {.size = 1, .expected = {}}, check).stamp;
  if (found.size == Stamp::kUnknownSize) {
    throw StorageError(shown(location) +
                       ": The server does not say its size, so it cannot be read in parts. Copy it "
                       "to a server that honours Range");
  }
  return found;
}

Buffer Store::ask_bucket(const std::string& location, const std::string& query,
                         const Check& check) {
  constexpr uint64_t kMostAnswerBytes = uint64_t{64} << 20;
  Download download(shown(location), {.expected = {}, .most_object_bytes = kMostAnswerBytes});
  Call call;
  call.download = &download;
  perform(location, query, call, 0, check);
  return download.take().bytes;
}

void Store::put(const std::string& location, const io::Object& content, const Check& check) {
  Call call;
  call.method = Method::kPut;
  call.content = &content;
  perform(location, "", call, 0, check);
}

void Store::remove(const std::string& location, const Check& check) {
  Call call;
  call.method = Method::kDelete;
  perform(location, "", call, 0, check);
}

Address Store::address(const std::string& location, const std::string& query) {
  // Spaces and other alphabets are escaped as a browser would, and escapes stay as they are.
  if (!is_s3(location)) return {io::percent_encoded(location, "%:/?#[]@!$&'()*+,;="), nullptr, {}};
  S3Name name = s3_name(location);
  if (!query.empty()) {
    name.key.clear();
  } else if (name.key.empty()) {
    throw StorageError(shown(location) + ": It is a bucket. Name an object in it");
  }
  return s3_address(location, name, query);
}

Address Store::s3_address(const std::string& location, const S3Name& name,
                          const std::string& query) {
  try {
    Address found = process_.get().aws.address(settings_.endpoint, name, query);
    found.requester_pays = settings_.requester_pays;
    return found;
  } catch (const StorageError& error) {
    throw StorageError(shown(location) + ": " + error.what());
  }
}

// A refusal names the region. An acceptance shows that the one which was used is right.
std::string Store::ask_region(const std::string& location, const Check& check) {
  const Call call{Method::kHead, s3_address(location, {s3_name(location).bucket, ""}, ""),
                  settings_.ca_file};
  const std::optional<Ending> ending = attempt(call, 0, check);
  return ending ? ending->head.bucket_region : call.address.region;
}

bool Store::learn(const Verdict& verdict, const std::string& location, const Address& address) {
  AwsSession& aws = process_.get().aws;
  switch (verdict.action) {
    case Verdict::Action::kChangeRegion:
      aws.moved(s3_name(location).bucket, verdict.region);
      return true;
    case Verdict::Action::kRenewCredentials:
      aws.expired(address.account);
      return true;
    case Verdict::Action::kShiftClock:
      aws.set_clock_behind_s(verdict.clock_behind_s);
      return true;
    default:
      return false;
  }
}

void Store::perform(const std::string& location, const std::string& query, Call call,
                    uint64_t bytes, const Check& check) {
  call.ca_file = settings_.ca_file;
  // It is kept through the pauses, so a store that asks for less gets less.
  const Turn turn(process_.get(), settings_.concurrency, check);
  const Clock::time_point start = Clock::now();
  const auto kept_bytes = [&] {
    return call.download != nullptr ? call.download->kept_bytes() : 0;
  };
  uint32_t failures = 0;
  for (int corrections = 0;; ++meter_.retries) {
    check();
    call.address = address(location, query);
    const uint64_t host = digest(bytes_of(host_of(call.address.url)));
    std::atomic<uint64_t>& proven = proven_hosts_[host % proven_hosts_.size()];
    const uint64_t kept_before = kept_bytes();
    std::optional<Ending> ending = attempt(call, bytes, check);
    if (!ending || kept_bytes() > kept_before) proven = host;
    if (!ending) break;

    if (call.address.account && withholds_region(*ending))
      ending->head.bucket_region = ask_region(location, check);
    const Verdict verdict = judge(*ending, call.address);
    if (corrections < kMostCorrections && learn(verdict, location, call.address)) {
      ++corrections;
      continue;
    }
    const uint32_t allowed =
        std::min(settings_.retries, retries_for(verdict, *ending, call, proven == host));
    if (kept_bytes() > kept_before && allowed > 0) {
      failures = 0;
    } else if (++failures <= allowed) {
      pause_for(backoff(failures, ending->head), check);
    } else {
      const std::string tries =
          failures > 1 ? ", at the last of " + std::to_string(failures) + " tries" : "";
      const std::string message =
          shown(location) + ": " + verdict.cause + tries + ". " + verdict.remedy;
      if (verdict.action == Verdict::Action::kRefuse) throw Refused(message);
      throw StorageError(message);
    }
  }
  if (call.download != nullptr) meter_.latencies.add(Clock::now() - start);
}

std::optional<Ending> Store::attempt(const Call& call, uint64_t bytes, const Check& check) {
  const Channel channel(call.address.url);
  std::list<Transfer> transfers;
  transfers.emplace_back(channel, call, meter_);
  const Clock::time_point start = Clock::now();
  bool may_hedge = settings_.hedge && call.download != nullptr;
  Ending last;
  while (true) {
    int count = 0;
    libcurl().multi_perform(channel.multi(), &count);
    while (const CURLMsg* const done = libcurl().multi_info_read(channel.multi(), &count)) {
      const auto transfer = std::ranges::find(transfers, done->easy_handle, &Transfer::handle);
      last = transfer->finish(done->data.result);
      if (has_worked(call, last)) {
        if (call.download != nullptr) hedging_.note(bytes, Clock::now() - start);
        return std::nullopt;
      }
      transfers.erase(transfer);
    }
    const Clock::time_point now = Clock::now();
    const auto is_silent = [&](auto& each) {
      return now - each.active() > Seconds(settings_.timeout_s);
    };
    if (transfers.remove_if(is_silent) > 0) last = silence(settings_.timeout_s);
    // A response may hold more than was wanted, and stall in that.
    if (transfers.empty()) return has_worked(call, last) ? std::nullopt : std::optional(last);
    if (may_hedge && now - start > kCheckInterval / 2 && now - start > hedging_.patience(bytes) &&
        !call.download->complete() && hedging_.allow()) {
      may_hedge = false;
      ++meter_.hedges;
      transfers.emplace_back(channel, call, meter_);
      continue;
    }
    check();
    libcurl().multi_poll(channel.multi(), nullptr, 0, kCheckInterval.count(), nullptr);
  }
}

}  // namespace feedline::store
