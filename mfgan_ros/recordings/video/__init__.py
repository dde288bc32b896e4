"""MP4, MKV, AVI and MOV files, through PyAV."""
