#include "daemon/controller/store/sqlite.h"

#include <sqlite3.h>

namespace beo::controller {

Database::Database(std::string path) : path_(std::move(path)) {
  if (sqlite3_open(path_.c_str(), &handle_) != SQLITE_OK) fail();
  sqlite3_busy_timeout(handle_, 2000);
}

Database::~Database() {
  for (const auto& [sql, statement] : idle_statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Database::fail() const {
  const int code = sqlite3_errcode(handle_);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    has_met_damage_ = true;
    throw DamagedDatabase(path_ + " is damaged", "try again: the controller restores its backup");
  }
  throw Error(path_ + ": " + sqlite3_errmsg(handle_), code == SQLITE_FULL || code == SQLITE_IOERR
                                                          ? "check that the head's disk has space"
                                                          : "");
}

Database::Rows Database::query(const char* sql, std::initializer_list<Value> values) const {
  sqlite3_stmt* statement = nullptr;
  if (const auto idle = idle_statements_.extract(sql)) {
    statement = idle.mapped();
  } else if (sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr) != SQLITE_OK) {
    fail();
  }
  int index = 0;
  for (const Value& value : values) {
    if (const auto* const bytes = std::get_if<std::string_view>(&value)) {
      // A null pointer would bind NULL.
      const char* const data = bytes->empty() ? "" : &bytes->front();
      // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant
      sqlite3_bind_blob64(statement, ++index, data, bytes->size(), SQLITE_TRANSIENT);
    } else {
      sqlite3_bind_int64(statement, ++index, std::get<int64_t>(value));
    }
  }
  return {*this, statement};
}

void Database::execute(const char* sql, std::initializer_list<Value> values) const {
  query(sql, values).next();
}

void Database::execute_script(const char* sql) const {
  if (sqlite3_exec(handle_, sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void Database::roll_back() const { sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr); }

int64_t Database::last_row() const { return sqlite3_last_insert_rowid(handle_); }

void Database::check() const {
  auto rows = query("PRAGMA integrity_check(1)");
  if (!rows.next() || rows.bytes(0) != "ok") throw DamagedDatabase(path_ + " is damaged");
}

Database::Copy::Copy(const Database& from, const Database& to)
    : backup_(sqlite3_backup_init(to.handle_, "main", from.handle_, "main")) {
  if (backup_ == nullptr) to.fail();
}

Database::Copy::~Copy() { sqlite3_backup_finish(backup_); }

bool Database::Copy::step(int pages) {
  const int result = sqlite3_backup_step(backup_, pages);
  if (result != SQLITE_OK && result != SQLITE_DONE) throw Error(sqlite3_errstr(result));
  return result == SQLITE_DONE;
}

bool Database::sync_journal() const {
  sqlite3_file* journal = nullptr;
  return sqlite3_file_control(handle_, "main", SQLITE_FCNTL_JOURNAL_POINTER,
                              static_cast<void*>(&journal)) == SQLITE_OK &&
         journal != nullptr && journal->pMethods != nullptr &&
         journal->pMethods->xSync(journal, SQLITE_SYNC_NORMAL) == SQLITE_OK;
}

Database::Rows::~Rows() {
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
  database_.idle_statements_.emplace(sqlite3_sql(statement_), statement_);
}

bool Database::Rows::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.fail();
  return result == SQLITE_ROW;
}

int64_t Database::Rows::number(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Rows::bytes(int column) const {
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

}  // namespace beo::controller
