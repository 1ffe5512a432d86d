#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "lib/base/error.h"

struct sqlite3;
struct sqlite3_backup;
struct sqlite3_stmt;

namespace beo::controller {

class DamagedDatabase : public Error {
 public:
  using Error::Error;
};

// The little of SQLite that the store needs. Every failure throws.
class Database {
 public:
  using Value = std::variant<int64_t, std::string_view>;  // text is stored as a blob

  class Rows {
   public:
    Rows(const Rows&) = delete;
    ~Rows();

    bool next();
    [[nodiscard]] int64_t number(int column) const;
    [[nodiscard]] std::string_view bytes(int column) const;

   private:
    friend Database;
    Rows(const Database& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement) {}

    const Database& database_;
    sqlite3_stmt* statement_;
  };

  // Copies one database over another, bit by bit. It follows the writes that come in between.
  class Copy {
   public:
    Copy(const Database& from, const Database& to);
    Copy(const Copy&) = delete;
    ~Copy();

    // True when it is whole. A negative count takes all.
    [[nodiscard]] bool step(int pages);

   private:
    sqlite3_backup* backup_;
  };

  explicit Database(std::string path);
  Database(const Database&) = delete;
  ~Database();

  [[nodiscard]] Rows query(const char* sql, std::initializer_list<Value> values = {}) const;
  void execute(const char* sql, std::initializer_list<Value> values) const;
  void execute_script(const char* sql) const;
  void roll_back() const;
  [[nodiscard]] bool sync_journal() const;
  [[nodiscard]] int64_t last_row() const;

  // Reads all of it, and throws if it is damaged.
  void check() const;
  [[nodiscard]] bool has_met_damage() const { return has_met_damage_; }

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  sqlite3* handle_ = nullptr;
  mutable bool has_met_damage_ = false;
  // By their SQL.
  mutable std::unordered_multimap<std::string_view, sqlite3_stmt*> idle_statements_;
};

}  // namespace beo::controller
