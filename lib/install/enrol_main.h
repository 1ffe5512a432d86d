#pragma once

namespace beo {

// `beod enrol`: reads a wire::EnrolRequest from stdin and reports on stdout.
int enrol_main();

}  // namespace beo
