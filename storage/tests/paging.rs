//! Paged arrays under the real allocator, with their files really damaged. Each case is a process of its own.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use statemill_storage::memory::{self, Allocator, Budget};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

const BUDGET: usize = 16 << 20;
/// Too many for the budget.
const WORDS: u64 = 3 << 19;
const DAMAGED: i32 = 3;
const SKIPPED: i32 = 77;

/// Runs the calling test again for each case, under a budget, and expects this exit status.
fn in_processes(cases: usize, status: i32, case: impl Fn(usize)) {
    if let Ok(number) = std::env::var("PAGING_CASE") {
        let (bytes, work_dir) = (BUDGET, std::env::temp_dir());
        let on_damage = |_| std::process::exit(DAMAGED);
        memory::impose(Budget { bytes, work_dir, on_damage });
        return case(number.parse().unwrap());
    }
    for number in 0..cases {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap()]).env("PAGING_CASE", number.to_string());
        let output = command.output().unwrap();
        if output.status.code() == Some(SKIPPED) {
            _ = writeln!(std::io::stderr(), "skipped: this system does not let a test open a mapped file");
            return;
        }
        assert_eq!(output.status.code(), Some(status), "case {number}: {}", String::from_utf8_lossy(&output.stdout));
    }
}

/// The addresses and permissions of the mapping that the array starts in.
fn mapping_of<T>(array: &[T]) -> (String, String) {
    let (maps, start) = (std::fs::read_to_string("/proc/self/maps").unwrap(), format!("{:x}-", array.as_ptr().addr()));
    let mut fields = maps.lines().find(|line| line.starts_with(&start)).unwrap().split(' ').map(String::from);
    (fields.next().unwrap(), fields.next().unwrap())
}

fn file_of<T>(array: &[T]) -> File {
    let path = format!("/proc/self/map_files/{}", mapping_of(array).0);
    File::options().read(true).write(true).open(path).unwrap_or_else(|_| std::process::exit(SKIPPED))
}

fn flip(file: &File, offset: u64) {
    let mut byte = [0];
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[byte[0] ^ 4], offset).unwrap();
}

fn wait_until_sealed<T>(array: &[T]) {
    while mapping_of(array).1 != "r--s" {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// What may become of an array after the word at this index was damaged. The array is then leaked.
const SEQUELS: [fn(&mut Vec<u64>, usize); 4] = [
    |_, _| memory::verify(),
    |array, _| *array = Vec::new(),
    |array, index| array[index] = 0,
    |array, _| array.reserve(array.capacity()),
];

fn go_on(mut array: Vec<u64>, index: usize, case: usize) {
    SEQUELS[case % SEQUELS.len()](&mut array, index);
    std::hint::black_box(array.leak());
}

#[test]
fn a_flipped_bit_in_a_sealed_array_ends_the_process() {
    in_processes(12, DAMAGED, |case| {
        let array = Vec::from_iter(0..WORDS);
        let index = [0, fastrand::Rng::with_seed(case as u64).u64(..WORDS), WORDS - 1][case / SEQUELS.len()];
        memory::seal(&array);
        flip(&file_of(&array), 8 * index);
        go_on(array, index as usize, case);
    });
}

#[test]
fn an_array_that_changes_is_sealed_again_by_itself() {
    in_processes(1, DAMAGED, |case| {
        let mut array = Vec::from_iter(0..WORDS);
        memory::seal(&array);
        array[5] += 1;
        wait_until_sealed(&array);
        // This waits for the checksum.
        memory::verify();
        flip(&file_of(&array), 8 * 5);
        go_on(array, 5, case);
    });
}

#[test]
fn a_cut_file_ends_the_process_whether_sealed_or_not() {
    in_processes(16, DAMAGED, |case| {
        let (array, is_sealed, is_deep) = (Vec::from_iter(0..WORDS), case & 4 == 0, case & 8 == 0);
        if is_sealed {
            memory::seal(&array);
        }
        file_of(&array).set_len(if is_deep { 5000 } else { 8 * WORDS - 7 }).unwrap();
        let mut array = array;
        SEQUELS[case % SEQUELS.len()](&mut array, WORDS as usize - 1);
        go_on(array, 0, 0);
    });
}

#[test]
fn sealing_changes_nothing_for_those_who_write() {
    in_processes(1, 0, |_| {
        let mut array = vec![0; WORDS as usize];
        for round in 1..=5 {
            memory::seal(&array);
            let (mut even, mut odd): (Vec<_>, Vec<_>) = array.chunks_mut(999).enumerate().partition(|it| it.0 % 2 == 0);
            std::thread::scope(|scope| {
                for half in [&mut even, &mut odd] {
                    scope.spawn(|| half.iter_mut().flat_map(|it| &mut *it.1).for_each(|word| *word += 1u64));
                }
                (0..3).for_each(|_| memory::verify());
            });
            assert!(array.iter().all(|&word| word == round));
        }
    });
}

#[test]
fn the_system_can_write_to_buffers_however_long_they_lie_idle() {
    in_processes(1, 0, |_| {
        let (mut bytes, mut words) = (vec![1u8; BUDGET], memory::pinned(|| vec![1; WORDS as usize]));
        let mut witness = vec![1; WORDS as usize];
        assert!(memory::is_paged(&bytes) && memory::is_paged(&witness) && !memory::is_paged(&words));
        // After the second time, a whole round has passed.
        for round in 0..2u64 {
            witness[0] = round;
            wait_until_sealed(&witness);
        }
        for buffer in [&mut bytes[..], bytemuck::cast_slice_mut::<u64, u8>(&mut words)] {
            File::open("/dev/zero").unwrap().read_exact(buffer).unwrap();
            assert!(buffer.iter().all(|&byte| byte == 0));
        }
    });
}

#[test]
fn reading_at_random_keeps_to_the_budget() {
    in_processes(1, 0, |_| {
        let read_at_random = |seed| {
            let (array, mut random) = (vec![1u8; 8 * BUDGET], fastrand::Rng::with_seed(seed));
            assert_eq!((0..30_000).map(|_| usize::from(array[random.usize(..array.len())])).sum::<usize>(), 30_000);
        };
        std::thread::scope(|scope| (0..2).for_each(|seed| _ = scope.spawn(move || read_at_random(seed))));
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        let peak = peak.trim().parse::<usize>().unwrap() << 10;
        assert!(peak <= BUDGET / 10 * 11 + (48 << 20), "{} MiB", peak >> 20);
    });
}

static HOOKED_RELEASES: AtomicUsize = AtomicUsize::new(0);

/// Takes the place of the C library's, as the hook of an MPI library does.
#[allow(unsafe_code, reason = "hooks a system call")]
#[unsafe(no_mangle)]
unsafe extern "C" fn madvise(start: *mut libc::c_void, length: usize, advice: libc::c_int) -> libc::c_int {
    HOOKED_RELEASES.fetch_add(usize::from(advice == libc::MADV_DONTNEED), Relaxed);
    // SAFETY: the caller's promises are those that the system needs.
    unsafe { libc::syscall(libc::SYS_madvise, start, length, advice) as libc::c_int }
}

#[test]
fn pages_are_released_past_the_hooks_of_other_libraries() {
    in_processes(1, 0, |_| {
        let mut array = Vec::from_iter(0..4 * WORDS);
        memory::seal(&array);
        array[5] += 1;
        memory::verify();
        assert!(memory::is_paged(&array));
        assert_eq!(HOOKED_RELEASES.load(Relaxed), 0);
    });
}

#[test]
fn a_block_ends_where_a_page_does_on_any_host() {
    in_processes(1, 0, |_| {
        let _filling_the_budget = std::hint::black_box(memory::pinned(|| vec![0u8; BUDGET]));
        let array = vec![1u64; 70_000];
        memory::seal(&array);
        let (addresses, access) = mapping_of(&array);
        let end = usize::from_str_radix(addresses.split_once('-').unwrap().1, 16).unwrap();
        assert_eq!((&access[..], (end - array.as_ptr().addr()) % (64 << 10)), ("r--s", 0));
    });
}
