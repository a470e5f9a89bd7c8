#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "record/log_reader.h"

namespace feedline::analysis {

// One process of a job.
struct Process {
  // The loader that a worker serves.
  struct Owner {
    size_t trainer = 0;  // An index into Run::processes.
    record::Name loader = 0;
  };

  record::LogReader log;
  std::optional<int> rank;     // Set for a process that takes batches.
  std::optional<Owner> owner;  // Set for a worker.
};

// Every log of a job, in the order in which they were opened.
struct Run {
  std::vector<Process> processes;
  // One sentence for each file that could not be read.
  std::vector<std::string> unreadable;
};

Run read_run(const std::filesystem::path& folder);

}  // namespace feedline::analysis
