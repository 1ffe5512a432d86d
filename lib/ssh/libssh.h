// libssh, loaded when it is first called. With Kerberos and OpenSSL behind it, loading it takes
// longer than most commands do. In this namespace these objects hide the library's functions.
#pragma once

#include <libssh/callbacks.h>
#include <libssh/libssh.h>
#include <libssh/server.h>

namespace beo {

// Throws if the library or the function is missing.
[[nodiscard]] void* libssh_symbol(const char* name);

template <typename Function>
struct Deferred;

template <typename Result, typename... Parameters>
struct Deferred<Result(Parameters...)> {
  const char* name;

  Result operator()(Parameters... arguments) const {
    return reinterpret_cast<Result (*)(Parameters...)>(libssh_symbol(name))(arguments...);
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): it is a name
#define BEO_DEFER(name) \
  inline constexpr Deferred<decltype(::name)> name { #name }
// NOLINTEND(bugprone-macro-parentheses)
BEO_DEFER(ssh_channel_free);
BEO_DEFER(ssh_channel_new);
BEO_DEFER(ssh_channel_open_session);
BEO_DEFER(ssh_channel_poll);
BEO_DEFER(ssh_channel_read_nonblocking);
BEO_DEFER(ssh_channel_request_exec);
BEO_DEFER(ssh_channel_request_pty_size);
BEO_DEFER(ssh_channel_send_eof);
BEO_DEFER(ssh_channel_window_size);
BEO_DEFER(ssh_channel_write);
BEO_DEFER(ssh_clean_pubkey_hash);
BEO_DEFER(ssh_connect);
BEO_DEFER(ssh_event_add_session);
BEO_DEFER(ssh_event_dopoll);
BEO_DEFER(ssh_event_free);
BEO_DEFER(ssh_event_new);
BEO_DEFER(ssh_event_remove_session);
BEO_DEFER(ssh_free);
BEO_DEFER(ssh_get_error);
BEO_DEFER(ssh_get_fd);
BEO_DEFER(ssh_get_fingerprint_hash);
BEO_DEFER(ssh_get_poll_flags);
BEO_DEFER(ssh_get_publickey_hash);
BEO_DEFER(ssh_get_server_publickey);
BEO_DEFER(ssh_get_status);
BEO_DEFER(ssh_is_connected);
BEO_DEFER(ssh_key_free);
BEO_DEFER(ssh_key_type);
BEO_DEFER(ssh_key_type_to_char);
BEO_DEFER(ssh_known_hosts_parse_line);
BEO_DEFER(ssh_knownhosts_entry_free);
BEO_DEFER(ssh_new);
BEO_DEFER(ssh_options_set);
BEO_DEFER(ssh_pki_export_privkey_base64);
BEO_DEFER(ssh_pki_export_pubkey_base64);
BEO_DEFER(ssh_pki_generate);
BEO_DEFER(ssh_pki_import_privkey_base64);
BEO_DEFER(ssh_remove_channel_callbacks);
BEO_DEFER(ssh_send_keepalive);
BEO_DEFER(ssh_set_blocking);
BEO_DEFER(ssh_set_callbacks);
BEO_DEFER(ssh_set_channel_callbacks);
BEO_DEFER(ssh_set_counters);
BEO_DEFER(ssh_string_free_char);
BEO_DEFER(ssh_userauth_kbdint);
BEO_DEFER(ssh_userauth_kbdint_getnprompts);
BEO_DEFER(ssh_userauth_kbdint_getprompt);
BEO_DEFER(ssh_userauth_kbdint_setanswer);
BEO_DEFER(ssh_userauth_list);
BEO_DEFER(ssh_userauth_none);
BEO_DEFER(ssh_userauth_password);
BEO_DEFER(ssh_userauth_publickey);
BEO_DEFER(ssh_userauth_publickey_auto);
#undef BEO_DEFER

}  // namespace beo
