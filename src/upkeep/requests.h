#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

// The socket in the state folder, by which `verify` and `rebuild` hand their work to the process that has the
// state. Only the user of that process can reach it.
namespace widen::upkeep {

enum class Task { Run, Verify, Repair, Rebuild };

struct Answer {
  enum class Outcome { Done, Differences, Failed, Refused };

  Outcome outcome = Outcome::Done;
  /// The findings, or what went wrong.
  std::string text;
};

struct Request {
  Task task = Task::Run;
  /// For a rebuild: the pipeline as it is to be.
  std::filesystem::path file;
  /// Empty unless another process waits for the answer.
  std::function<void(const Answer&)> answer;
};

class Listener {
 public:
  /// The caller has the folder's lock.
  explicit Listener(std::filesystem::path folder);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// Does not wait.
  std::optional<Request> take() const;

 private:
  std::filesystem::path folder_;
  int socket_;
};

/// Waits for the answer. Nothing if no process listens in the folder.
std::optional<Answer> hand_over(const std::filesystem::path& folder, Task task,
                                const std::filesystem::path& file);

}  // namespace widen::upkeep
