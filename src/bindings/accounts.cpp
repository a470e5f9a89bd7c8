#include <nanobind/stl/string.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "base/error.h"
#include "base/per_process.h"
#include "bindings/bindings.h"
#include "store/aws.h"

namespace feedline::bindings {
namespace {

using nb::literals::operator""_a;

// Credentials are botocore's to find, so this is the one place where a native thread enters
// Python. It does so about once an hour, and never once the interpreter has begun to end.
struct AccountGate {
  std::atomic<bool> closed = false;
  std::atomic<int> inside = 0;
};

AccountGate& account_gate() {
  static auto* const gate = new PerProcess<AccountGate>;
  return gate->get();
}

store::Account ask_python_for_account(const std::string& endpoint, bool renew) {
  AccountGate& gate = account_gate();
  ++gate.inside;
  const std::unique_ptr<AccountGate, void (*)(AccountGate*)> leaving(
      &gate, [](AccountGate* left) { --left->inside; });
  if (gate.closed) throw StorageError("Python is ending");
  const nb::gil_scoped_acquire locked;
  try {
    const nb::object answer =
        nb::module_::import_("feedline.storage.credentials").attr("find_account")(endpoint, renew);
    if (nb::isinstance<nb::str>(answer)) throw StorageError(nb::cast<std::string>(answer));
    return nb::cast<store::Account>(answer);
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) throw;
    throw StorageError(std::string("The search for AWS credentials raised ") +
                       nb::type_name(error.type()).c_str());
  }
}

void close_account_gate() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  AccountGate& gate = account_gate();
  gate.closed = true;
  while (gate.inside > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

void bind_accounts(nb::module_& module) {
  nb::class_<store::Account>(module, "Account")
      .def(
          nb::init<std::string, std::string, bool, std::string, std::string, std::string, double>(),
          "endpoint"_a, "region"_a, "virtual_hosts"_a, "access_key"_a, "secret_key"_a,
          "session_token"_a, "valid_s"_a);
  module.def("close_account_gate", close_account_gate, WithoutGil());
  store::find_accounts_with(ask_python_for_account);
}

}  // namespace feedline::bindings
