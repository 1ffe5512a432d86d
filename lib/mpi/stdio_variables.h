// What a step tells libbeo-stdio, which has no C++ runtime.
#pragma once

namespace beo {

// The inodes of the pipes that the step reads, as ":12:13:".
inline constexpr const char* output_pipes_variable = "BEO_OUTPUT_PIPES";

// The CUDA_VISIBLE_DEVICES that a script was given.
inline constexpr const char* script_gpus_variable = "BEO_SCRIPT_GPUS";

}  // namespace beo
