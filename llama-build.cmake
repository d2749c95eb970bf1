# Makes llama-cpp-python build in a quarter of the time, and run as fast. The Makefile passes it on.

# llama.cpp's library for its own programs, which Python never loads.
set(LLAMA_BUILD_COMMON OFF CACHE BOOL "" FORCE)

# These two libraries only lay out the arithmetic of text and image models. ggml does it, and keeps
# its full optimisation.
function(doxa_optimise_lightly)
  foreach(library llama mtmd)
    if(TARGET ${library})
      target_compile_options(${library} PRIVATE -O1)
    endif()
  endforeach()
  # The exception resizes and normalises images, pixel by pixel.
  if(TARGET mtmd)
    get_target_property(folder mtmd SOURCE_DIR)
    set_property(SOURCE "${folder}/mtmd-image.cpp" TARGET_DIRECTORY mtmd APPEND PROPERTY COMPILE_OPTIONS -O3)
  endif()
endfunction()

# Neither library is defined yet when this file is read.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL doxa_optimise_lightly)
