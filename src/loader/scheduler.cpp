#include "loader/scheduler.h"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <exception>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/signals.h"
#include "loader/profile.h"

namespace feedline::loader {
namespace {

constexpr std::chrono::milliseconds kClosingTime{500};

using Lock = std::unique_lock<std::mutex>;

// Makes `kept` live to the end of the process.
template <typename Owner>
void abandon(Owner kept) {
  [[maybe_unused]] static Owner* volatile last = nullptr;
  last = new Owner(std::move(kept));
}

}  // namespace

struct Scheduler::Shared {
  Shared(std::shared_ptr<const Stages> given, order::Cursor from, const Limits& limits,
         size_t making_threads)
      : stages(std::move(given)),
        ahead(stages->read_ahead(from)),
        board(*stages, from, limits),
        low_stock(4 * making_threads) {}

  void fetch_samples() {
    ::pthread_setname_np(::pthread_self(), "feedline-fetch");
    ahead.work();
  }

  void read_samples() {
    ::pthread_setname_np(::pthread_self(), "feedline-read");
    for (Lock lock(mutex); wait(lock, to_read, [&] { return board.can_read(); });) {
      const Task task = board.to_read().value_or(Task{});
      // Storage may be slow, so another reader joins in while there is more to read.
      if (board.can_read()) to_read.notify_one();
      if (profile) Profile::begin(task);
      lock.unlock();
      std::optional<Failure> failure = stages->read(task.batch->slots[task.slot], ahead);
      if (profile) profile->end(task, record::Job::kRead, failure.has_value());
      lock.lock();
      failure ? board.failed(task, std::move(*failure)) : board.read(task);
      ended(task);
    }
  }

  void make_samples() {
    ::pthread_setname_np(::pthread_self(), "feedline-make");
    for (Lock lock(mutex); wait(lock, to_make, [&] { return board.can_make(); });) {
      const Task task = board.to_make().value_or(Task{});
      wake();
      if (profile) Profile::begin(task);
      lock.unlock();
      std::optional<Failure> failure = stages->make(*task.batch, task.slot);
      if (profile) profile->end(task, record::Job::kMake, failure.has_value());
      lock.lock();
      failure ? board.failed(task, std::move(*failure)) : board.made(task);
      ended(task);
    }
  }

  void ended(const Task& task) {
    if (profile) profile->note_if_ready(*task.batch);
    wake();
  }

  // False once closed.
  template <typename Condition>
  bool wait(Lock& lock, std::condition_variable& signal, const Condition& condition) {
    signal.wait(lock, [&] { return closed || condition(); });
    return !closed;
  }

  // After every change to the board. A thread that takes a task calls it too, and so wakes the
  // next.
  void wake() {
    // Readers sleep until the stock is low, and then fetch several samples for one wake-up.
    const bool wanted = board.waiting_to_be_made() <= low_stock || !board.can_make();
    if (wanted && board.can_read()) to_read.notify_one();
    if (board.can_make()) to_make.notify_one();
    if (board.can_run_python()) to_python.notify_one();
    if (board.can_deliver()) to_deliver.notify_one();
  }

  void close() {
    closed = true;
    ahead.close();
    if (profile) profile->stop();
    for (auto* signal : {&to_read, &to_make, &to_python, &to_deliver}) signal->notify_all();
  }

  const std::shared_ptr<const Stages> stages;
  std::shared_ptr<Profile> profile;  // Set before any thread starts.
  ReadAhead ahead;
  std::mutex mutex;
  Board board;
  const size_t low_stock;
  std::condition_variable to_read, to_make, to_python, to_deliver, to_end;
  size_t running = 0;
  bool closed = false;
  // What ended a thread outside any sample, such as a lack of memory.
  std::exception_ptr fault;
};

Scheduler::Scheduler(std::shared_ptr<const Stages> stages, order::Cursor from, const Limits& limits,
                     Threads threads, std::shared_ptr<Profile> profile)
    : shared_(std::make_shared<Shared>(std::move(stages), from, limits, threads.making)),
      threads_(std::make_unique<std::vector<std::thread>>()),
      owner_(::getpid()) {
  shared_->profile = std::move(profile);
  const SignalsBlocked blocked;
  try {
    for (size_t i = 0; i < shared_->ahead.threads(); ++i) start(&Shared::fetch_samples);
    for (size_t i = 0; i < threads.reading; ++i) start(&Shared::read_samples);
    for (size_t i = 0; i < threads.making; ++i) start(&Shared::make_samples);
  } catch (const std::system_error& error) {
    close();
    throw BadData(std::string("Cannot start the loader's threads: ") + error.what() +
                  ". Ask for fewer, or raise the limit on processes");
  }
}

void Scheduler::start(void (Shared::*work)()) {
  const Lock starting(shared_->mutex);
  threads_->emplace_back([&shared = *shared_, work] {
    std::exception_ptr fault;
    try {
      (shared.*work)();
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
    const Lock lock(shared.mutex);
    if (fault) shared.fault = fault;
    shared.close();
    --shared.running;
    shared.to_end.notify_all();
  });
  ++shared_->running;
}

Scheduler::~Scheduler() {
  close();
}

void Scheduler::close() {
  if (::getpid() != owner_) {
    // The threads do not exist here, and any lock may be held.
    if (threads_) abandon(std::pair(shared_, std::move(threads_)));
    return;
  }
  Lock lock(shared_->mutex);
  const auto threads = std::move(threads_);
  if (!threads) return;
  shared_->close();
  shared_->stages->cancel();
  const bool ended =
      shared_->to_end.wait_for(lock, kClosingTime, [&] { return shared_->running == 0; });
  lock.unlock();
  for (std::thread& thread : *threads) ended ? thread.join() : thread.detach();
  if (!ended) abandon(shared_);
}

const Stages& Scheduler::stages() const {
  return *shared_->stages;
}

Backlog Scheduler::backlog() const {
  const Lock lock(shared_->mutex);
  return {shared_->board.ready_batches(), shared_->board.held_bytes(),
          shared_->board.at_epoch_end()};
}

bool Scheduler::closed() const {
  const Lock lock(shared_->mutex);
  return shared_->closed;
}

std::shared_ptr<Batch> Scheduler::next(Patience patience) {
  Shared& shared = *shared_;
  Lock lock(shared.mutex);
  shared.to_deliver.wait_for(lock, patience,
                             [&] { return shared.closed || shared.board.can_deliver(); });
  if (shared.fault) std::rethrow_exception(shared.fault);
  std::shared_ptr<Batch> batch = shared.closed ? nullptr : shared.board.deliver();
  shared.wake();
  return batch;
}

std::optional<Task> Scheduler::python_task(Patience patience) {
  Shared& shared = *shared_;
  Lock lock(shared.mutex);
  if (patience.count() > 0) {
    shared.to_python.wait_for(lock, patience,
                              [&] { return shared.closed || shared.board.can_run_python(); });
  }
  std::optional<Task> task = shared.closed ? std::nullopt : shared.board.to_python();
  if (shared.profile && task) Profile::begin(*task);
  shared.wake();
  return task;
}

void Scheduler::done_in_python(const Task& task, size_t bytes) {
  if (shared_->profile) {
    const bool assembles = task.slot == Task::kWholeBatch;
    shared_->profile->end(task, assembles ? record::Job::kAssemble : record::Job::kPython, false);
  }
  const Lock lock(shared_->mutex);
  shared_->board.done_in_python(task, bytes);
  shared_->ended(task);
}

void Scheduler::failed_in_python(const Task& task, Failure failure) {
  if (shared_->profile) shared_->profile->end(task, record::Job::kPython, true);
  const Lock lock(shared_->mutex);
  shared_->board.failed(task, std::move(failure));
  shared_->ended(task);
}

}  // namespace feedline::loader
