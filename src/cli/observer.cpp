#include "cli/observer.h"

#include "cli/state_folder.h"
#include "status/board.h"
#include "status/server.h"

namespace widen::cli {

struct Observer::Page {
  explicit Page(const Arguments& arguments)
      : board(arguments.file.filename(), WIDEN_VERSION, state_folder(arguments)),
        server(status::Address::parse(*arguments.http), board) {}

  status::Board board;
  status::Server server;
};

Observer::Observer(const Arguments& arguments)
    : page_(arguments.http ? std::make_unique<Page>(arguments) : nullptr) {}

Observer::~Observer() = default;

void Observer::operator()(const plan::Plan& plan, const Status& status, const std::function<Report()>& report,
                          bool is_last) {
  narrator_(status, report, is_last);
  if (page_) page_->board.post(plan, status, report);
}

}  // namespace widen::cli
