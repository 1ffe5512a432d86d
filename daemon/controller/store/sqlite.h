#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace beo::controller {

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

  explicit Database(std::string path);
  Database(const Database&) = delete;
  ~Database();

  [[nodiscard]] Rows query(const char* sql, std::initializer_list<Value> values = {}) const;
  void execute(const char* sql, std::initializer_list<Value> values) const;
  void execute_script(const char* sql) const;
  void roll_back() const;
  [[nodiscard]] bool sync_journal() const;
  [[nodiscard]] int64_t last_row() const;

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  sqlite3* handle_ = nullptr;
  // By their SQL.
  mutable std::unordered_multimap<std::string_view, sqlite3_stmt*> idle_statements_;
};

}  // namespace beo::controller
