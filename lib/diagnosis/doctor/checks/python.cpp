// For --python: which CUDA each framework was built for, and whether it can compute on a GPU.
#include <fmt/core.h>

#include <array>
#include <future>

#include "lib/base/os/files.h"
#include "lib/base/os/process.h"
#include "lib/base/text.h"
#include "lib/diagnosis/doctor/check.h"
#include "lib/diagnosis/doctor/cuda_version.h"

namespace beo::doctor {
namespace {

struct Framework {
  const char* name;
  const char* module;
  const char* questions;  // about the module m
};

// Only a computation shows a build that has no code for the card, or misses cuDNN.
constexpr std::array<Framework, 4> frameworks{{{"PyTorch", "torch", R"(
say('cuda', m.version.cuda)
if say('gpus', m.cuda.device_count() if m.cuda.is_available() else 0):
  for i in range(m.cuda.device_count()):
    x = m.ones(1, 1, 4, 4, device='cuda:%d' % i)
    m.nn.functional.conv2d(x, x).sum().item()
)"},
                                               {"TensorFlow", "tensorflow", R"(
say('cuda', m.sysconfig.get_build_info().get('cuda_version'))
if say('gpus', len(m.config.list_physical_devices('GPU'))):
  with m.device('/GPU:0'):
    x = m.ones((1, 4, 4, 1))
    m.nn.conv2d(x, m.ones((2, 2, 1, 1)), 1, 'SAME').numpy()
)"},
                                               {"JAX", "jax", R"(
say('cuda', next((str(n) for n in range(20, 10, -1) if importlib.util.find_spec('jax_cuda%d_plugin' % n)), None))
if say('gpus', sum(d.platform == 'gpu' for d in m.devices())):
  float((m.numpy.ones(4) + 1).sum())
)"},
                                               {"MXNet", "mxnet", R"(
import importlib.metadata as meta, re
names = [re.match(r'mxnet.cu(\d+)(\d)', d.metadata['Name'] or '') for d in meta.distributions()]
say('cuda', next(('.'.join(n.groups()) for n in names if n), 'unknown' if m.runtime.Features().is_enabled('CUDA') else None))
if say('gpus', m.context.num_gpus()):
  (m.nd.ones(4, m.gpu()) + 1).asnumpy()
)"}}};

constexpr const char* opening = R"(
import importlib, importlib.util, signal, sys
signal.alarm(80)
def say(key, value):
  print('\nbeoctl %s=%s' % (key, '' if value is None else value), flush=True)
  return value
say('runs', 1)
sys.excepthook = lambda kind, error, trace: say('failure', kind.__name__ + ': ' + (str(error).strip() + '\n').splitlines()[0])
if not importlib.util.find_spec(sys.argv[1]): sys.exit()
say('version', '?')
m = importlib.import_module(sys.argv[1])
say('version', m.__version__)
)";

void take_answers(const Framework& framework, const Captured& answer, Facts& facts) {
  constexpr std::string_view mark = "beoctl ";
  const std::string start = framework.name + std::string(" ");
  for (const auto line : split(answer.text, '\n')) {
    const size_t equals = line.find('=');
    if (line.starts_with(mark) && equals != line.npos)
      facts.set(start + std::string(line.substr(mark.size(), equals - mark.size())),
                std::string(line.substr(equals + 1, 300)));
  }
  if (!facts.has(start + "runs"))
    facts.set("failure", first_line(trim(answer.text)).substr(0, 300));
  if (answer.status != 0 && !facts.has(start + "failure"))
    facts.set(start + "failure", "it crashed, or took over 80 s");
}

Facts gather(const Site& site) {
  Facts facts;
  if (site.python.empty()) return facts;
  facts.set("python", site.python);
  const auto python = site.python.starts_with('/')
                          ? search_path(name_of(site.python), parent_of(site.python))
                          : search_path(site.python, site.caller.get("PATH").value_or(""));
  if (!python) {
    facts.set("failure", "there is no such program");
    return facts;
  }
  // Otherwise these two take most of a GPU's memory, which a job may be about to need.
  Environment environment = site.caller;
  environment.set("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
  environment.set("TF_FORCE_GPU_ALLOW_GROWTH", "true");
  std::vector<std::future<Captured>> answers;
  answers.reserve(frameworks.size());
  for (const Framework& framework : frameworks) {
    answers.push_back(std::async(std::launch::async, [&] {
      return capture({*python, "-c", opening + std::string(framework.questions), framework.module},
                     environment.entries());
    }));
  }
  const Captured driver = capture({own_folder() + "/beo-probe", "driver"}, site.caller.entries());
  facts.read_lines(driver.text);
  for (size_t i = 0; i < frameworks.size(); ++i)
    take_answers(frameworks[i], answers[i].get(), facts);
  return facts;
}

void judge_framework(const Machine& node, const std::string& name, Findings& findings) {
  const auto fact = [&](const char* key) { return node.facts.text(name + " " + key); };
  const std::string title = fact("version") == "?" ? name : name + " " + fact("version");
  const int64_t seen = node.facts.number(name + " gpus");
  const std::string build = fact("cuda").empty() ? "without CUDA" : "for CUDA " + fact("cuda");
  if (!fact("failure").empty()) {
    findings.error("python.fails", {node.name},
                   Error(fmt::format("{} fails on {{host}}{}\n{}", title,
                                     seen != 0 ? " to compute on a GPU" : "", fact("failure")),
                         fact("failure").find("memory") != std::string::npos
                             ? "try again when its GPUs are idle"
                         : seen != 0 ? "install a build that has code for that card, and its cuDNN"
                                     : "install it again"));
    return;
  }
  findings.note(node.name, fmt::format("{{host}}: {}, built {}, sees {}", title, build,
                                       seen == 0 ? "no GPU" : count_of(seen, "GPU")));
  if (seen != 0 || node.facts.number("gpus") == 0) return;
  const Error blind(
      fmt::format("{}, built {}, sees no GPU on {{host}}, which has one", title, build),
      fact("cuda").empty() ? "install its build for CUDA"
                           : "see whether its CUDA and cuDNN libraries are found there");
  findings.error(
      "python.gpu", {node.name},
      too_new_for(node.facts.text("cuda"), title + " sees no GPU: its CUDA", fact("cuda"))
          .value_or(blind));
}

void judge(const Survey& survey, Findings& findings) {
  for (const Machine& node : survey.machines) {
    const Facts& facts = node.facts;
    if (!facts.has("python")) continue;
    if (facts.has("failure")) {
      findings.error(
          "python.missing", {node.name},
          Error(facts.text("python") + " does not run as Python 3 on {host}" +
                    (facts.text("failure").empty() ? "" : "\n" + facts.text("failure")),
                "put the environment on the share, and give the path of its bin/python"));
      continue;
    }
    bool has_any = false;
    for (const Framework& framework : frameworks) {
      if (!facts.has(framework.name + std::string(" version"))) continue;
      has_any = true;
      judge_framework(node, framework.name, findings);
    }
    if (!has_any)
      findings.warn(
          "python.empty", {node.name},
          Error(facts.text("python") + " has no PyTorch, TensorFlow, JAX or MXNet on {host}",
                "give the bin/python of the environment that your jobs use"));
  }
}

}  // namespace

Check python_check() { return {"python", gather, judge, true}; }

}  // namespace beo::doctor
