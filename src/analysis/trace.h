#pragma once

#include <filesystem>

#include "analysis/run.h"

namespace feedline::analysis {

// Writes every span as gzipped JSON in the Trace Event format, which Perfetto opens.
void write_trace(const Run& run, const std::filesystem::path& path);

}  // namespace feedline::analysis
