/* Errors. A function that can fail returns false or NULL and fills the caller's gp_error. */
#ifndef GPUPROBE_ERROR_H
#define GPUPROBE_ERROR_H

/* Later releases may add codes at the end. */
typedef enum {
    GP_OK,
    GP_ERROR_INPUT,          /* damaged or ill-formed input */
    GP_ERROR_INVALID_MODULE, /* SPIR-V that breaks a rule of the specification */
    GP_ERROR_LIMIT,          /* input past a stated limit */
    GP_ERROR_UNSUPPORTED,    /* sound input that needs something that is not there */
    GP_ERROR_SYSTEM,         /* a file, process or device failed */
    GP_ERROR_MEMORY,
    GP_ERROR_INTERRUPTED,
} gp_error_code;

typedef struct {
    gp_error_code code;
    char message[1024]; /* one line that says where and why, free of control characters */
} gp_error;

#endif
