include(GoogleTest)

# Tests are built for compile speed; the code that they drive is optimised as users get it.
add_compile_options(-O0)

add_subdirectory(unit)
add_subdirectory(cluster)
add_subdirectory(fuzz)
add_subdirectory(bench)
