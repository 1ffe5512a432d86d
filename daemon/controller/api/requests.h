// What the controller does for each request. A handler replies to the client, now or later, or
// throws.
#pragma once

#include <functional>

#include "daemon/controller/api/client.h"
#include "daemon/controller/cluster.h"

namespace beo::controller {

// api_server.cpp
// Runs `handler`, and sends the client any error that it throws.
void answer(const Client& client, const std::function<void()>& handler);

// Sends what `make_reply` returns once `ready`, or at the deadline, if the client is still there.
void reply_when(Cluster& cluster, Client& client, std::function<bool()> ready, Time deadline,
                std::function<wire::Reply()> make_reply);

// node_requests.cpp
[[nodiscard]] wire::Reply status(const Cluster& cluster);
[[nodiscard]] wire::Reply metrics(const Cluster& cluster);
[[nodiscard]] wire::Reply list_nodes(const Cluster& cluster, const std::vector<std::string>& names);
[[nodiscard]] wire::Reply topology(const Cluster& cluster, const std::string& node);
[[nodiscard]] wire::Reply drain(Cluster& cluster, const wire::Drain& request);
void up(Cluster& cluster, Client& client, const wire::Up& request);
void down(Cluster& cluster, Client& client, const wire::Down& request);
void admit(Cluster& cluster, Client& client, const wire::Admit& request);
void remove_nodes(Cluster& cluster, Client& client, const wire::Remove& request);

// check_requests.cpp
void check_shares(Cluster& cluster, Client& client, const wire::Names& request);

// relations.cpp
// Turns the names of other jobs into ids, and fits a job that a script starts to its slots. Throws
// if the job would wait for the one that is waiting for it.
void relate(const Cluster& cluster, wire::JobSpec& spec);

// job_requests.cpp
void refuse_if_ambiguous(const Cluster& cluster, const std::string& name);
[[nodiscard]] wire::Job find_job(const Cluster& cluster, uint64_t id);
[[nodiscard]] wire::Job find_job(const Cluster& cluster, const std::string& job);
[[nodiscard]] wire::JobSpec spec_to_repeat(const Cluster& cluster, const std::string& job);
[[nodiscard]] wire::Reply job_reply(wire::Job job);
[[nodiscard]] wire::Reply plan(const Cluster& cluster, wire::JobSpec spec);
[[nodiscard]] wire::Reply submit(Cluster& cluster, wire::JobSpec spec, const std::string& password);
[[nodiscard]] wire::Reply list_jobs(const Cluster& cluster, const wire::ListJobs& request);
void kill(Cluster& cluster, Client& client, const wire::Kill& request);
void watch(Cluster& cluster, Client& client, const wire::Watch& request);
void steer(Cluster& cluster, Client& client, const wire::Request& request);

}  // namespace beo::controller
