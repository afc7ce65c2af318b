#include "connectors/console/connector.h"

namespace widen::console {
namespace {

class BlackholeConnector final : public Connector {
 public:
  TargetTraits check_target(ExternalTable& table) override {
    table.options.declare({"connector"});
    table.options.declare_ignored({"sink.parallelism"});
    table.options.check_names();
    return {.needs_key = false};
  }

  std::unique_ptr<Target> make_target(const TargetTable& /*table*/) override { return no_target(); }
};

}  // namespace

std::unique_ptr<Connector> make_blackhole_connector() { return std::make_unique<BlackholeConnector>(); }

}  // namespace widen::console
