cmake_minimum_required(VERSION 3.22)
project(AudioFilter LANGUAGES CXX)

find_package(Ingot REQUIRED)
# With a bound on the memory that the Fourier transforms take as they run, the header states the sizes of all buffers.
ingot_add_model(denoiser MODEL model.pb INPUTS samples memory OUTPUTS filtered next_memory
                STATES next_memory=memory MAX_DYNAMIC_BYTES 32768)

add_executable(audio_filter main.cpp)
add_executable(noise_test noise_test.cpp)
foreach(program IN ITEMS audio_filter noise_test)
  target_compile_features(${program} PRIVATE cxx_std_17)
  target_link_libraries(${program} PRIVATE denoiser)
endforeach()

enable_testing()
add_test(NAME removes_noise COMMAND noise_test)
