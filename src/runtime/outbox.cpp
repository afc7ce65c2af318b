#include "runtime/outbox.h"

#include "runtime/retry.h"
#include "runtime/target_changes.h"

namespace widen {
namespace {

constexpr size_t kFullBytes = size_t{256} << 20;
constexpr size_t kBusyBytes = size_t{64} << 20;

size_t byte_size(const TargetChanges& step) {
  constexpr size_t kOverheadOfColumn = 1024;
  return step.deleted.byte_size() + step.written.byte_size() + step.replaced.byte_size() +
         kOverheadOfColumn * step.written.columns.size();
}

}  // namespace

Outbox::Outbox(Store& store, uint64_t number, const TargetTable& table, Target& target, Writer writer,
               Doorbell& doorbell)
    : Durable(store),
      table_(table),
      target_(target),
      doorbell_(doorbell),
      prefix_(keys_of(number)),
      old_columns_(target.old_columns()),
      writer_(std::move(writer)) {
  load();
}

void Outbox::load() {
  if (const auto confirmed = store().get(prefix_ + "confirmed")) {
    saved_confirmation_ = writer_.confirmed_version = widen::load<uint64_t>(confirmed->data());
    writer_.receipt = confirmed->substr(sizeof(uint64_t));
  }
  Buffer<char> bytes;
  store().scan(prefix_ + "steps/", [&](std::string_view key, std::string_view chunk) {
    if (stored_steps_.empty() && bytes.empty()) first_chunk_ = end_chunk_ = number_of_key(key);
    if (number_of_key(key) != end_chunk_++) store().throw_damaged(key);
    bytes.append(chunk);
    if (chunk.size() == kChunkBytes) return;  // a step ends with a short chunk
    std::string_view whole(bytes.data(), bytes.size());
    queue(decode_step(whole));
    stored_steps_.emplace_back(steps_.back().version, end_chunk_);
    bytes.clear();
  });
}

void Outbox::queue(TargetChanges step) {
  const std::scoped_lock lock(mutex_);
  if (is_empty()) last_progress_ = std::chrono::steady_clock::now();
  bytes_ += byte_size(step);
  steps_.push_back(std::move(step));
}

TargetChanges Outbox::step_of(const Delta& delta) const {
  return target_changes(delta, table_, old_columns_);
}

Status::Target Outbox::status() const {
  const std::scoped_lock lock(mutex_);
  const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - last_progress_;
  return {rows_added_, bytes_, is_empty() ? 0 : waited.count()};
}

void Outbox::add(TargetChanges step) {
  rows_added_ += step.deleted.rows + step.written.rows;
  if (!target_.keeps_rows()) {
    target_.deliver({&step, 1});
    return;
  }
  if (!store().is_throwaway()) {
    const Buffer<char> bytes = encode_step(step);
    for (size_t begin = 0; begin <= bytes.size(); begin += kChunkBytes, ++end_chunk_) {
      auto chunk = std::make_shared<Buffer<char>>();
      chunk->append({bytes.data() + begin, std::min(kChunkBytes, bytes.size() - begin)});
      unsaved_chunks_.push_back(std::move(chunk));
    }
    stored_steps_.emplace_back(step.version, end_chunk_);
    store().add_unsaved_bytes(bytes.size());
  }
  queue(std::move(step));
}

void Outbox::save(Transaction& transaction) {
  const auto key_of = [&](uint64_t chunk) { return numbered_key(prefix_ + "steps/", chunk); };
  uint64_t chunk = end_chunk_ - unsaved_chunks_.size();
  for (Transaction::Bytes& bytes : std::exchange(unsaved_chunks_, {}))
    transaction.put(key_of(chunk++), std::move(bytes));

  const std::scoped_lock lock(mutex_);
  if (writer_.confirmed_version == saved_confirmation_) return;
  saved_confirmation_ = writer_.confirmed_version;
  std::string confirmation(sizeof(uint64_t), '\0');
  widen::store(confirmation.data(), saved_confirmation_);
  transaction.put(prefix_ + "confirmed", confirmation + writer_.receipt);
  for (; !stored_steps_.empty() && stored_steps_.front().first <= saved_confirmation_;
       stored_steps_.pop_front()) {
    while (first_chunk_ < stored_steps_.front().second) transaction.erase(key_of(first_chunk_++));
  }
}

void Outbox::committed(uint64_t next_version) {
  const std::scoped_lock lock(mutex_);
  writer_.next_version = next_version;
  has_committed_steps_.notify_one();
}

bool Outbox::is_full() const { return bytes_ >= kFullBytes; }

bool Outbox::is_busy() const { return bytes_ >= kBusyBytes; }

bool Outbox::has_delivered(uint64_t version) const {
  const std::scoped_lock lock(mutex_);
  return is_empty() || writer_.confirmed_version + 2 >= version;
}

bool Outbox::has_news() const {
  const std::scoped_lock lock(mutex_);
  return writer_.confirmed_version != saved_confirmation_;
}

bool Outbox::attempt(const std::function<bool()>& gives_up, const std::function<void()>& action) {
  return retry(table_.name, gives_up, [&] {
    if (!std::exchange(is_open_, false)) {
      std::unique_lock lock(mutex_);
      const Writer writer = writer_;
      lock.unlock();
      target_.open(writer);
    }
    action();
    is_open_ = true;
  });
}

std::optional<uint64_t> Outbox::start(const std::function<bool()>& gives_up, bool takes_over) {
  uint64_t highest = 0;
  writer_.takes_over = takes_over;
  if (!attempt(gives_up, [&] { highest = takes_over ? target_.highest_version() : 0; })) return std::nullopt;
  writer_.takes_over = false;
  writer_.next_version = std::max(writer_.next_version, highest + 1);
  is_started_ = true;
  worker_.start(doorbell_, [this](const std::stop_token& stop) { deliver(stop); });
  return highest;
}

void Outbox::deliver(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_step = [this] { return !steps_.empty() && steps_.front().version < writer_.next_version; };
  while (has_committed_steps_.wait(lock, stop, has_step) && !stop.stop_requested()) {
    // All that is committed goes at once, so a slow target gets fewer and larger writes.
    std::vector<TargetChanges> steps;
    size_t bytes = 0;
    for (; has_step(); steps_.pop_front()) bytes += byte_size(steps.emplace_back(std::move(steps_.front())));
    lock.unlock();

    std::string receipt;
    if (!attempt([&] { return stop.stop_requested(); }, [&] { receipt = target_.deliver(steps); })) return;
    const uint64_t version = steps.back().version;
    steps.clear();

    lock.lock();
    writer_.confirmed_version = version;
    writer_.receipt = std::move(receipt);
    bytes_ -= bytes;
    last_progress_ = std::chrono::steady_clock::now();
    doorbell_.ring();
  }
}

bool Outbox::rewrite(const std::function<std::function<Batch()>()>& start_rows,
                     const std::function<bool()>& gives_up) {
  return attempt(gives_up, [&] {
    target_.rewrite([this, next = start_rows()] {
      Batch rows = target_rows({next()}, table_);
      rows_added_ += rows.rows;
      return rows;
    });
  });
}

}  // namespace widen
