/* Puts the worker's executable into the library, between the symbols that worker.h declares. */
    .section .rodata.gp_worker_image, "a"
    .global gp_worker_image, gp_worker_image_end
gp_worker_image:
    .incbin WORKER_PATH
gp_worker_image_end:

    .section .note.GNU-stack, "", %progbits
