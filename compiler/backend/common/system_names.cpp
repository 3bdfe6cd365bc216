#include "compiler/backend/common/system_names.h"

#include <algorithm>

#include "compiler/backend/common/names.h"

namespace ingot {
namespace {

constexpr std::string_view kCoreHeaders =
    " alloca assert complex ctype endian errno features fenv float inttypes iso646 libintl limits locale math newlib"
    " pthread reent sched semaphore setjmp signal stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint"
    " stdio stdlib stdnoreturn string strings syscall syslimits tgmath threads time uchar unistd wchar wctype"
    " xlocale arm_acle arm_bf16 arm_fp16 arm_mve arm_neon corecrt sal vadefs vcruntime ";

constexpr std::string_view kRareHeaders =
    " aio aliases ar argp argz byteswap cpio cpuid crypt dirent dlfcn elf envz err error execinfo fcntl fmtmsg"
    " fnmatch fstab fts ftw gconv getopt glob grp gshadow iconv ifaddrs immintrin langinfo lastlog libgen link"
    " malloc mcheck memory mntent monetary mqueue netdb nl_types nss obstack omp paths poll printf pty pwd regex"
    " regexp resolv search sgtty shadow spawn stab stdio_ext sysexits syslog tar termio termios ttyent ucontext"
    " ulimit unwind utime utmp utmpx values wait wordexp conio direct io process share windows ";

constexpr std::string_view kSymbols =
    " argz_create cnd_destroy epoll_create memfd_create mtx_destroy posix_spawn_file_actions_destroy"
    " posix_spawnattr_destroy sem_destroy thrd_create timer_create timerfd_create tss_create ";

// These two are from glibc, which declares the most. The first also come with an "f" or an "l" after them.
constexpr std::string_view kMathFunctions =
    " acos acosh asin asinh atan atan2 atanh canonicalize cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2"
    " expm1 fabs fdim finite floor fma fmax fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num fmaxmag fmin"
    " fminimum fminimum_mag fminimum_mag_num fminimum_num fminmag fmod frexp fromfp fromfpx gamma getpayload hypot"
    " ilogb isinf isnan j0 j1 jn ldexp lgamma llogb llrint llround log log10 log1p log2 logb lrint lround modf nan"
    " nearbyint nextafter nextdown nexttoward nextup pow remainder remquo rint round roundeven scalb scalbln scalbn"
    " setpayload setpayloadsig significand sin sincos sinh sqrt tan tanh tgamma totalorder totalordermag trunc"
    " ufromfp ufromfpx y0 y1 yn ";

constexpr std::string_view kGlobals =
    " FILE a64l abort abs access acct adjtime alarm aligned_alloc alloca arc4random arc4random_buf"
    " arc4random_uniform asctime asprintf at_quick_exit atexit atof atoi atol atoll basename bcmp bcopy"
    " bind_textdomain_codeset bindtextdomain brk bsearch btowc bzero c16rtomb c32rtomb c8rtomb calloc"
    " canonicalize_file_name chdir chown chroot clearenv clearerr clock clock_adjtime clock_getcpuclockid"
    " clock_getres clock_gettime clock_nanosleep clock_settime clone close close_range closefrom confstr"
    " copy_file_range crypt ctermid ctime cuserid daddl daemon daylight dcgettext dcngettext ddivl dfmal dgettext"
    " difftime div dmull dngettext dprintf drand48 drand48_data dsqrtl dsubl dup dup2 dup3 duplocale dysize eaccess"
    " ecvt endusershell environ erand48 euidaccess execl execle execlp execv execve execveat execvp execvpe exit"
    " explicit_bzero faccessat fadd faddl fchdir fchown fchownat fclose fcloseall fcvt fd_mask fd_set fdatasync fdiv"
    " fdivl fdopen feclearexcept fedisableexcept feenableexcept fegetenv fegetexcept fegetexceptflag fegetmode"
    " fegetround feholdexcept feof feraiseexcept ferror fesetenv fesetexcept fesetexceptflag fesetmode fesetround"
    " fetestexcept fetestexceptflag feupdateenv fexecve fflush ffma ffmal ffs ffsl ffsll fgetc fgetpos fgets fgetwc"
    " fgetws fileno flockfile fmemopen fmul fmull fopen fopencookie fork fpathconf fprintf fputc fputs fputwc fputws"
    " fread free freelocale freopen fscanf fseek fseeko fsetpos fsqrt fsqrtl fsub fsubl fsync ftell ftello ftruncate"
    " ftrylockfile funlockfile futimes futimesat fwide fwprintf fwrite fwscanf gcvt get_current_dir_name getc"
    " getchar getcpu getcwd getdate getdate_err getdelim getdomainname getdtablesize getegid getentropy getenv"
    " geteuid getgid getgroups gethostid gethostname getitimer getline getloadavg getlogin getopt getpagesize"
    " getpass getpgid getpgrp getpid getppid getpt getresgid getresuid getsid getsubopt gettext gettid gettimeofday"
    " getuid getusershell getw getwc getwchar getwd gmtime grantpt group_member gsignal imaxabs imaxdiv index"
    " initstate isalnum isalpha isascii isatty isblank iscntrl isctype isdigit isgraph islower isprint ispunct"
    " isspace isupper iswalnum iswalpha iswblank iswcntrl iswctype iswdigit iswgraph iswlower iswprint iswpunct"
    " iswspace iswupper iswxdigit isxdigit itimerspec itimerval jmp_buf jrand48 kill killpg l64a labs lchown lcong48"
    " lconv ldiv link linkat llabs lldiv localeconv localtime lockf longjmp lrand48 lseek lutimes main malloc mblen"
    " mbrlen mbrtoc16 mbrtoc32 mbrtoc8 mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstowcs mbtowc memccpy memchr memcmp"
    " memcpy memfrob memmem memmove mempcpy memset mkdtemp mkostemp mkostemps mkstemp mkstemps mktemp mktime mrand48"
    " nanosleep newlocale ngettext nice nrand48 obstack obstack_printf obstack_vprintf on_exit open_memstream"
    " open_wmemstream optarg opterr optind optopt pathconf pause pclose perror pipe pipe2 popen pread printf profil"
    " program_invocation_name program_invocation_short_name pselect psiginfo psignal ptsname putc putchar putenv"
    " puts putw putwc putwchar pwrite qecvt qfcvt qgcvt qsort quick_exit raise rand random random_data read readlink"
    " readlinkat realloc reallocarray realpath remove rename renameat renameat2 revoke rewind rindex rmdir rpmatch"
    " sbrk scanf sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getcpu sched_getparam"
    " sched_getscheduler sched_param sched_rr_get_interval sched_setaffinity sched_setparam sched_setscheduler"
    " sched_yield secure_getenv seed48 select sem_clockwait sem_close sem_destroy sem_getvalue sem_init sem_open"
    " sem_post sem_timedwait sem_trywait sem_unlink sem_wait setbuf setbuffer setdomainname setegid setenv seteuid"
    " setgid sethostid sethostname setitimer setjmp setlinebuf setlocale setlogin setns setpgid setpgrp setregid"
    " setresgid setresuid setreuid setsid setstate settimeofday setuid setusershell setvbuf sigabbrev_np sigaction"
    " sigaddset sigaltstack sigandset sigblock sigcontext sigdelset sigdescr_np sigemptyset sigevent sigfillset"
    " siggetmask sighold sigignore siginterrupt sigisemptyset sigismember sigjmp_buf siglongjmp signal signbit"
    " signgam sigorset sigpause sigpending sigprocmask sigqueue sigrelse sigreturn sigset sigsetmask sigstack"
    " sigsuspend sigtimedwait sigval sigwait sigwaitinfo sleep snprintf sprintf srand srand48 srandom sscanf ssignal"
    " std stderr stdin stdout stpcpy stpncpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn strdup strerror"
    " strerrordesc_np strerrorname_np strfromd strfromf strfroml strfry strftime strlen strncasecmp strncat strncmp"
    " strncpy strndup strnlen strpbrk strptime strrchr strsep strsignal strspn strstr strtod strtof strtoimax strtok"
    " strtol strtold strtoll strtoq strtoul strtoull strtoumax strtouq strverscmp strxfrm swab swprintf swscanf"
    " symlink symlinkat sync syncfs syscall sysconf system sysv_signal tcgetpgrp tcsetpgrp tempnam textdomain tgkill"
    " time timegm timelocal timer_create timer_delete timer_getoverrun timer_gettime timer_settime timespec"
    " timespec_get timespec_getres timeval timex timezone tm tmpfile tmpnam toascii tolower toupper towctrans"
    " towlower towupper truncate ttyname ttyslot tzname tzset u_char u_int u_long u_short ualarm uint ulong ungetc"
    " ungetwc unlink unlinkat unlockpt unsetenv unshare uselocale ushort usleep utimes va_list valloc vasprintf"
    " vdprintf vfork vfprintf vfscanf vfwprintf vfwscanf vhangup vprintf vscanf vsnprintf vsprintf vsscanf vswprintf"
    " vswscanf vwprintf vwscanf wcpcpy wcpncpy wcrtomb wcscasecmp wcscat wcschr wcschrnul wcscmp wcscoll wcscpy"
    " wcscspn wcsdup wcsftime wcslen wcsncasecmp wcsncat wcsncmp wcsncpy wcsnlen wcsnrtombs wcspbrk wcsrchr"
    " wcsrtombs wcsspn wcsstr wcstod wcstof wcstoimax wcstok wcstol wcstold wcstoll wcstombs wcstoq wcstoul wcstoull"
    " wcstoumax wcstouq wcswcs wcswidth wcsxfrm wctob wctomb wctrans wctype wcwidth wmemchr wmemcmp wmemcpy wmemmove"
    " wmempcpy wmemset wprintf write wscanf ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(" " + std::string(name) + " ") != std::string_view::npos;
}

bool is_listed_with_suffix(std::string_view list, std::string_view name,
                           std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) {
    return name.ends_with(suffix) && is_listed(list, name.substr(0, name.size() - suffix.size()));
  });
}

}  // namespace

bool is_core_system_header(std::string_view name) { return is_listed(to_upper(kCoreHeaders), to_upper(name)); }

bool is_rare_system_header(std::string_view name) { return is_listed(to_upper(kRareHeaders), to_upper(name)); }

std::string include_own_header(const std::string& name) {
  const std::string line = "#include \"" + name + ".h\"\n";
  return is_rare_system_header(name) ? "#define INGOT_MODEL_HEADER_ONLY\n" + line + "#undef INGOT_MODEL_HEADER_ONLY\n"
                                     : line;
}

bool is_system_symbol(std::string_view name) { return name.starts_with("pthread_") || is_listed(kSymbols, name); }

bool is_global_name(std::string_view name) {
  constexpr std::string_view kTypes =
      " clock clockid dev div fpos id key ldiv locale mode off pid ptrdiff ssize stack time timer ";
  return is_listed_with_suffix(kMathFunctions, name, {"", "f", "l"}) ||
         is_listed_with_suffix(kGlobals, name, {"", "64", "_r", "_l", "_unlocked"}) ||
         is_listed_with_suffix(kTypes, name, {"_t"}) || name.starts_with("posix_");
}

}  // namespace ingot
