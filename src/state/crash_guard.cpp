#include "state/crash_guard.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

namespace widen {
namespace {

constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};

thread_local const std::string* current_message = nullptr;
std::array<struct sigaction, NSIG> earlier_actions;

void on_crash(int number) {
  if (current_message == nullptr) {
    sigaction(number, &earlier_actions[number], nullptr);
    raise(number);
    return;
  }
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, current_message->data(), current_message->size());
  _exit(1);
}

}  // namespace

CrashGuard::CrashGuard(std::string message) : message_(std::move(message) + '\n') {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action {};
    action.sa_handler = on_crash;
    for (const int number : kSignals) sigaction(number, &action, &earlier_actions[number]);
  });
  current_message = &message_;
}

CrashGuard::~CrashGuard() { current_message = nullptr; }

}  // namespace widen
