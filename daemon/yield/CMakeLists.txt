beo_preload(beo-yield yield.cpp ../finalize/caller.cpp)
