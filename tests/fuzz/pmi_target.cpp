#include <optional>

#include "lib/base/error.h"
#include "lib/pmi/pmi1_server.h"
#include "tests/fuzz/targets.h"

namespace beo::fuzz {
namespace {

// The server of a rank that is alone, with all that it says or does written down.
class LoneRank final : private pmi::Pmi1Server::Host {
 public:
  std::string transcript_of(std::string_view input, size_t piece_size) {
    pmi::Pmi1Reader reader;
    try {
      for (size_t at = 0; at < input.size(); at += piece_size) {
        reader.feed(input.substr(at, piece_size));
        while (const auto command = reader.next()) server_.serve(world_, 0, *command);
      }
    } catch (const Error& error) {
      const std::string_view words = error.what();
      require(!words.empty() && words.size() < 400, "a refusal says why, briefly");
      transcript_ += words;
    }
    return transcript_;
  }

 private:
  static wire::World one_rank() {
    wire::World world;
    wire::Block& block = *world.add_layout();
    block.set_nodes(1);
    block.set_ranks_each(1);
    return world;
  }

  void reply(uint32_t /*rank*/, const std::string& line) override {
    require(line.starts_with("cmd=") && line.find('\n') == line.npos, "an answer is one line");
    transcript_ += line + "\n";
  }
  uint32_t on_init(uint32_t /*rank*/) override { return ++programs_; }
  void on_finalize(uint32_t /*rank*/) override {}
  void on_abort(uint32_t /*rank*/, int code, bool /*by_library*/) override {
    transcript_ += std::to_string(code);
  }

  const pmi::World world_{one_rank()};
  pmi::NameService names_;
  pmi::Exchange exchange_{
      0, 1, [this](const wire::PmiMessage& message) { transcript_ += message.SerializeAsString(); },
      [this](const wire::PmiRequest& request, pmi::OnAnswer on_answer) {
        names_.serve(request, std::move(on_answer), {});
      }};
  pmi::Pmi1Server server_{"job", exchange_, *this};
  uint32_t programs_ = 0;
  std::string transcript_;
};

void check_pmi1(std::string_view input) {
  require(LoneRank().transcript_of(input, input.size()) ==
              LoneRank().transcript_of(input, 1 + input.size() % 5),
          "the result does not depend on the reads");
}

}  // namespace

Target pmi_target() {
  const std::string init = "cmd=init pmi_version=1 pmi_subversion=1\n";
  return {"pmi1",
          check_pmi1,
          {init + "cmd=get_maxes\ncmd=get_appnum\ncmd=get_my_kvsname\ncmd=get_universe_size\n",
           init + "cmd=put kvsname=a key=k value=v\ncmd=barrier_in\ncmd=get kvsname=a key=k\n",
           init + "cmd=barrier_in group=0:t\ncmd=barrier_in group=NODE:u\ncmd=finalize\n" + init,
           init + "cmd=publish_name service=s port=p\ncmd=lookup_name service=s\n"
                  "cmd=unpublish_name service=s\ncmd=abort exitcode=3 message=a b\n",
           init + "mcmd=spawn\nnprocs=2\nexecname=a\ntotspawns=1\nargcnt=1\narg1=b\npreput_num=1\n"
                  "preput_key_0=k\npreput_val_0=v\ninfo_num=1\ninfo_key_0=host\ninfo_val_0=n\n"
                  "endcmd\n"}};
}

}  // namespace beo::fuzz
