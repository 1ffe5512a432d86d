# CPack runs this on the staged install, for what Debian wants elsewhere than a plain prefix has it.
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(share ${root}/usr/share)

file(MAKE_DIRECTORY ${root}/etc/beo)
file(COPY_FILE ${share}/beoctl/beo.toml ${root}/etc/beo/beo.toml)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(GLOB_RECURSE pages ${share}/man/*)
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
# Whatever the builder's umask.
execute_process(COMMAND chmod -R u+rwX,go+rX,go-w ${root} COMMAND_ERROR_IS_FATAL ANY)
