#include "cli/narrator.h"

#include <unistd.h>

#include "data/log_output.h"

namespace widen::cli {
namespace {

constexpr double kSecondsBetweenLines = 5;
constexpr double kSecondsBetweenReminders = 60;

std::string grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, 1, ',');
  return digits;
}

std::string rough_duration(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  return seconds < 5400 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Narrator::Narrator() : is_terminal_(isatty(STDERR_FILENO) != 0 && !log::uses_json()) {}

Narrator::~Narrator() { wipe_progress(); }

void Narrator::wipe_progress() {
  if (!std::exchange(shown_task_, {}).empty() && is_terminal_) std::fputs("\r\033[K", stderr);
}

double Narrator::seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

void Narrator::operator()(const Status& status, const std::function<Report()>& report, bool is_last) {
  if (is_last) {
    const Report last = report();
    tell(last, true);
    return summarise(status, last);
  }
  const bool is_time_for_a_line = seconds() >= last_line_ + kSecondsBetweenLines;
  const bool has_just_caught_up = status.is_caught_up && !std::exchange(has_told_caught_up_, true);
  if (!status.tasks.empty()) {
    show_progress(status.tasks.front(), "", is_time_for_a_line);
  } else if (!has_told_caught_up_) {
    show_progress({"loading", status.progress}, grouped(status.changes_read) + " changes read",
                  is_time_for_a_line);
  } else {
    wipe_progress();
  }
  if (!is_time_for_a_line && !has_just_caught_up) return;

  last_line_ = seconds();
  const bool is_time_to_remind = last_line_ >= last_reminder_ + kSecondsBetweenReminders;
  if (is_time_to_remind) last_reminder_ = last_line_;
  if (has_just_caught_up ||
      (is_time_to_remind && status.is_caught_up && status.changes_read != told_changes_)) {
    log::info("caught up: {} changes read, {} rows written", grouped(status.changes_read),
              grouped(status.rows_written));
    told_changes_ = status.changes_read;
  }
  tell(report(), is_time_to_remind);
}

void Narrator::show_progress(const Status::Task& task, std::string text, bool is_time_for_a_line) {
  const auto [done, total] = task.progress;
  if (std::exchange(shown_task_, task.name) != task.name || (baseline_ && done < baseline_->second))
    baseline_.reset();
  const double share = total > 0 ? std::min(1.0, static_cast<double>(done) / static_cast<double>(total)) : 0;
  if (total > 0) {
    if (!baseline_) baseline_ = {seconds(), done};
    text = fmt::format("{:.0f}%{}{}", 100 * share, text.empty() ? "" : ", ", text);
    if (done > baseline_->second && done < total) {
      const double rate = static_cast<double>(done - baseline_->second) / (seconds() - baseline_->first);
      text += fmt::format(", about {} left", rough_duration(static_cast<double>(total - done) / rate));
    }
  }
  text = text.empty() ? task.name : task.name + ": " + text;
  if (is_terminal_) {
    constexpr size_t kWidth = 24;
    const auto filled = static_cast<size_t>(share * kWidth);
    fmt::print(stderr, "\r\033[K[{}{}] {}", std::string(filled, '#'), std::string(kWidth - filled, ' '),
               text);
  } else if (is_time_for_a_line) {
    log::info("{}", text);
  }
}

void Narrator::tell(const Report& report, bool repeats_warnings) {
  for (const auto& [table, keys] : report.lookups) {
    if (repeats_warnings)
      log::info("{}: {} keys fetched, {} read again to refresh them", table, grouped(keys.missed),
                grouped(keys.refreshed));
  }
  for (const auto& [phrase, count] : report.counts) {
    uint64_t& told = told_counts_[phrase];
    if (count != told && (told == 0 || repeats_warnings)) log::warn("{} {}", grouped(told = count), phrase);
  }
  if (report.withheld_rows > 0 && (repeats_warnings || report.withheld_rows != withheld_rows_)) {
    std::string examples;
    for (const std::string& example : report.withheld_examples) examples += "\n  " + example;
    log::write(log::Level::Error, fmt::format("{} rows are withheld, because an expression fails on them:{}\n"
                                              "  Each is written once a change to it or to its dimension "
                                              "cures that. TRY_CAST and CASE can avoid it.",
                                              grouped(report.withheld_rows), examples));
  } else if (report.withheld_rows == 0 && withheld_rows_ > 0) {
    log::info("no row is withheld any more");
  }
  withheld_rows_ = report.withheld_rows;
}

void Narrator::summarise(const Status& status, const Report& report) const {
  if (report.waiting_rows > 0)
    log::info("{} rows wait in the state for the watermark", grouped(report.waiting_rows));
  if (!status.is_caught_up) log::info("stopped before it had caught up");
  log::info("{} changes read, {} rows written, {} repairs, in {:.2f} s", grouped(status.changes_read),
            grouped(status.rows_written), grouped(report.repaired_rows), seconds());

  uint64_t commits = 0;
  for (const auto& entry : status.commit_times) commits += entry.second;
  if (commits < 2) return;
  auto median = status.commit_times.begin();
  for (uint64_t passed = median->second; 2 * passed < commits; passed += median->second) ++median;
  log::info("{} commits, median {:.1f} ms, longest {:.1f} ms", commits,
            static_cast<double>(median->first) / 10,
            static_cast<double>(status.commit_times.rbegin()->first) / 10);
}

}  // namespace widen::cli
