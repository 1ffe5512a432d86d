beo_preload(beo-yield yield.cpp ../preload/caller.cpp)
