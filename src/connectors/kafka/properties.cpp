#include "connectors/kafka/properties.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <librdkafka/rdkafka.h>
#include <re2/re2.h>

#include <array>
#include <memory>
#include <set>

#include "data/log.h"

namespace widen::kafka {
namespace {

constexpr std::string_view kPrefix = "properties.";

const std::map<std::string, std::string> kJavaNames = {
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"max.request.size", "message.max.bytes"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
    {"ssl.truststore.certificates", "ssl.ca.pem"},
};

/// Tuning of Java's client, and what widen must decide itself to lose and double nothing.
const std::set<std::string> kWithoutEffect = {"acks",
                                              "allow.auto.create.topics",
                                              "auto.commit.interval.ms",
                                              "buffer.memory",
                                              "client.id.prefix",
                                              "commit.offsets.on.checkpoint",
                                              "default.api.timeout.ms",
                                              "enable.auto.commit",
                                              "enable.auto.offset.store",
                                              "enable.idempotence",
                                              "enable.partition.eof",
                                              "flink.partition-discovery.interval-millis",
                                              "key.deserializer",
                                              "key.serializer",
                                              "max.block.ms",
                                              "max.in.flight.requests.per.connection",
                                              "max.poll.records",
                                              "partition.assignment.strategy",
                                              "partition.discovery.interval.ms",
                                              "receive.buffer.bytes",
                                              "request.required.acks",
                                              "retries",
                                              "send.buffer.bytes",
                                              "transactional.id",
                                              "value.deserializer",
                                              "value.serializer",
                                              "zookeeper.connect"};

/// These are read elsewhere.
const std::set<std::string> kIndirect = {"auto.offset.reset", "ssl.keystore.type", "ssl.truststore.password",
                                         "ssl.truststore.type"};

class Translator {
 public:
  explicit Translator(const ExternalTable& table) : table_(table) {}

  void add(const Options::Entry& option) {
    option_ = &option;
    const std::string name = option.name.substr(kPrefix.size());
    const std::string& value = option.value;
    if (kIndirect.contains(name)) return;
    if (kWithoutEffect.contains(name)) return notice();
    if (name == "sasl.jaas.config") return add_login(value);
    if (name == "ssl.truststore.location") return add_truststore(value);
    if (name == "ssl.keystore.location") return add_keystore(value);
    if (name == "ssl.endpoint.identification.algorithm") return set(name, value.empty() ? "none" : value);
    set(kJavaNames.contains(name) ? kJavaNames.at(name) : name, value);
  }

  Properties result() const { return properties_; }

 private:
  void notice() const {
    static std::set<std::string> noticed;  // only the planning thread reads options
    if (noticed.insert(option_->name).second) log::info("'{}' has no effect here", option_->name);
  }

  void add_login(const std::string& config) {
    const auto field = [&](std::string_view name) {
      std::string in_double_quotes;
      std::string otherwise;
      const RE2 pattern(fmt::format(R"re(\s{}\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'?([^'\s;]+)))re", name));
      if (!RE2::PartialMatch(config, R"(\.(?:Plain|Scram)LoginModule\s)") ||
          !RE2::PartialMatch(config, pattern, &in_double_quotes, &otherwise)) {
        refuse(
            "only PlainLoginModule and ScramLoginModule, with a username and a password, are understood",
            "For another mechanism, give librdkafka's settings, such as 'properties.sasl.kerberos.keytab'.");
      }
      RE2::GlobalReplace(&in_double_quotes, R"(\\(.))", R"(\1)");
      return in_double_quotes + otherwise;
    };
    set("sasl.username", field("username"));
    set("sasl.password", field("password"));
  }

  bool store_is(const std::string& type, const std::string& path, std::string_view extensions) const {
    const auto declared = table_.options.find(option_->name.substr(0, option_->name.rfind('.')) + ".type");
    return declared ? absl::EqualsIgnoreCase(*declared, type)
                    : RE2::PartialMatch(path, fmt::format(R"(\.(?:{})$)", extensions));
  }

  void add_truststore(const std::string& path) {
    if (!store_is("PEM", path, "pem|crt|cer")) {
      refuse("widen cannot read a Java truststore",
             "Export it with `keytool -list -rfc -keystore FILE > ca.pem`, and name that file here.");
    }
    set("ssl.ca.location", path);
  }

  void add_keystore(const std::string& path) {
    if (store_is("PKCS12", path, "p12|pfx")) return set("ssl.keystore.location", path);
    if (!store_is("PEM", path, "pem")) {
      refuse("widen cannot read a JKS keystore",
             "Convert it with `keytool -importkeystore -srckeystore FILE -destkeystore client.p12`.");
    }
    set("ssl.certificate.location", path);
    set("ssl.key.location", path);
  }

  void set(const std::string& name, std::string value) {
    if (name.ends_with(".location") && value != "probe") value = (table_.folder / value).string();
    const std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> trial(rd_kafka_conf_new(),
                                                                             rd_kafka_conf_destroy);
    std::array<char, 512> why{};
    const auto result = rd_kafka_conf_set(trial.get(), name.c_str(), value.c_str(), why.data(), why.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      refuse(fmt::format("unknown option '{}'", option_->name),
             "widen's Kafka client is librdkafka. Correct the name, use librdkafka's, or remove the option.");
    }
    if (result != RD_KAFKA_CONF_OK) refuse(fmt::format("'{}' is not valid", option_->name), why.data());
    properties_[name] = std::move(value);
  }

  [[noreturn]] void refuse(const std::string& cause, const std::string& fix) const {
    throw UsageError(option_->name_place, cause, fix);
  }

  const ExternalTable& table_;
  const Options::Entry* option_ = nullptr;
  Properties properties_;
};

/// Certificates or a password without the matching protocol would be dropped without a word.
void check_protocol(const Options& options) {
  const std::string protocol = absl::AsciiStrToLower(options.text("properties.security.protocol", ""));
  for (const Options::Entry& option : options.entries()) {
    const bool is_secure =
        option.name.starts_with("properties.ssl.") || option.name.starts_with("properties.sasl.");
    const bool is_for_tls = option.name.starts_with("properties.ssl.") &&
                            option.name != "properties.ssl.endpoint.identification.algorithm";
    if (is_for_tls && protocol.ends_with("plaintext")) {
      throw UsageError(option.name_place, fmt::format("'{}' has no effect over plain text", option.name),
                       "Set 'properties.security.protocol' to 'SSL' or 'SASL_SSL', or remove the option.");
    }
    if (is_secure && protocol.empty()) {
      throw UsageError(option.name_place, fmt::format("'{}' has no effect over plain text", option.name),
                       "Set 'properties.security.protocol' to 'SSL', 'SASL_SSL' or 'SASL_PLAINTEXT'.");
    }
  }
}

}  // namespace

Properties read_properties(const ExternalTable& table) {
  if (absl::StrContains(table.options.required("properties.bootstrap.servers"), '@')) {
    throw UsageError(table.options.place("properties.bootstrap.servers"), "this is not a list of brokers",
                     "Write it like 'kafka:9092'. A login goes in 'properties.sasl.jaas.config'.");
  }
  check_protocol(table.options);
  Translator translator(table);
  for (const Options::Entry& option : table.options.entries()) {
    if (option.name.starts_with(kPrefix)) translator.add(option);
  }
  return translator.result();
}

}  // namespace widen::kafka
