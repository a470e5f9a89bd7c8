#pragma once

#include <stdexcept>

namespace feedline {

// A fault in the user's input or machine. Faults in Feedline itself are std::logic_error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Bytes could not be read or written.
class StorageError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] inline void fail_as_cancelled() {
  throw StorageError("The read was cancelled");
}

// The bytes were read, and are not what they should be: a malformed row, a missing column.
class BadData : public Error {
 public:
  using Error::Error;
};

// The engine cannot promise Pillow's result for this input, which may still be valid. The caller
// hands the input to Pillow, which has the last word. The message is a short reason.
class Declined : public Error {
 public:
  using Error::Error;
};

// The input is past a stated limit. No other decoder should be tried.
class TooLarge : public Error {
 public:
  using Error::Error;
};

// A library that the work needs is not installed. No sample is at fault, so none may be skipped.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace feedline
