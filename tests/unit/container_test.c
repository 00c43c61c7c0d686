/* Every layout of cgroups and state files, from fixtures beneath a host root in the test's folder.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/log.h"
#include "container/documents.h"
#include "container/mounts.h"
#include "container/resolver.h"
#include "container/search.h"
#include "unit.h"

#define TAIL "00112233445566778899aabbccddeeff00112233445566778899aabbccdd"
#define ID "4f2a" TAIL
#define OTHER_ID "4f2b" TAIL
#define POD_SLICE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice"
#define POD_FOLDER "/kubepods/besteffort/pod12-34"
#define TASKS "run/containerd/io.containerd.runtime.v2.task"
#define STORE "var/lib/containers/storage/overlay-containers"
#define DOCKER_CONFIG "var/lib/docker/containers/" ID "/config.v2.json"

static struct container_resolver *resolver;
static char host[32];

static int make_host(void **state UNUSED)
{
	strcpy(host, "host-XXXXXX");
	assert_non_null(mkdtemp(host));
	resolver = container_resolver__new(&(struct container_roots){ .host = host });
	return 0;
}

static int free_resolver(void **state UNUSED)
{
	container_resolver__free(resolver);
	return 0;
}

/* Makes the folders on the way to it. */
static char *host_path(const char *path)
{
	char *whole = string_format("%s/%s", host, path);

	for (char *slash = strchr(whole, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(whole, 0700);
		*slash = '/';
	}
	return whole;
}

/* Single quotes in `text` become double ones. */
static void put(const char *path, const char *text)
{
	AUTO_FREE char *whole = host_path(path);
	AUTO_FREE char *json = string_copy(text);
	AUTO_CLOSE int fd = open(whole, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (char *quote; (quote = strchr(json, '\''));)
		*quote = '"';
	assert_int_equal(file_write_all(fd, json, strlen(json)), 0);
}

static struct cgroup_description describe(const char *path)
{
	return container_resolver__describe(resolver, 2, path, -1);
}

/* The facts that are known, with spaces between them. */
static const char *facts(const char *path)
{
	static char text[4096];
	const struct cgroup_description found = describe(path);
	const char *const all[] = { found.runtime,	 found.container_id,  found.container_name,
				    found.image,	 found.pod_namespace, found.pod,
				    found.pod_container, found.unit };
	char *end = text;

	assert_string_equal(found.path, path);
	*end = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (*all[i])
			end = stpcpy(stpcpy(end, end == text ? "" : " "), all[i]);
	return text;
}

TEST(without_state_the_path_still_tells_the_id)
{
	assert_string_equal(facts("/docker/" ID), "docker " ID);
	assert_string_equal(facts("/system.slice/docker-" ID ".scope/init.scope"), "docker " ID);
	assert_string_equal(facts("/libpod_parent/libpod-" ID), "podman " ID);
	assert_string_equal(facts("/machine.slice/libpod-" ID ".scope/container"), "podman " ID);
	assert_string_equal(facts("/system.slice/a.service/libpod-payload-" ID), "podman " ID);
	assert_string_equal(facts(POD_SLICE "/crio-" ID ".scope"), "cri-o " ID);
	assert_string_equal(facts(POD_SLICE "/cri-containerd-" ID ".scope"), "containerd " ID);
	assert_string_equal(facts("/system.slice/kubepods-pod1.slice:cri-containerd:" ID),
			    "containerd " ID);
	assert_string_equal(facts(POD_FOLDER "/" ID), ID);
}

TEST(what_is_no_container_has_its_unit)
{
	assert_string_equal(facts("/"), "");
	assert_string_equal(facts("/system.slice"), "");
	assert_string_equal(facts("/system.slice/nginx.service/workers"), "nginx.service");
	assert_string_equal(facts("/system.slice/_cpu.service"), "cpu.service");
	assert_string_equal(facts("/user.slice/user-7.slice/user@7.service/app.slice/term.scope"),
			    "term.scope");
	assert_string_equal(facts("/machine.slice/libpod-conmon-" ID ".scope"),
			    "libpod-conmon-" ID ".scope");
	assert_string_equal(facts(POD_FOLDER "/crio-conmon-" ID), "");
	assert_string_equal(facts("/docker/" ID "0"), "");
	assert_string_equal(facts("/lxc.monitor.web"), "");
}

TEST(lxc_names_its_cgroups)
{
	assert_string_equal(facts("/lxc.payload.web/system.slice/cron.service"), "lxc web web");
	assert_string_equal(facts("/lxc.payload/web"), "lxc web web");
	assert_string_equal(facts("/lxc/101/ns"), "lxc 101 101");
}

TEST(docker_has_names_and_the_kubelets_labels)
{
	put(DOCKER_CONFIG, "{'Name':'/web','Config':{'Image':'nginx:1','Labels':null}}");
	assert_string_equal(facts("/custom/" ID), "docker " ID " web nginx:1");
	put(DOCKER_CONFIG, "{'Name':'/k8s_app','Config':{'Image':'shop:2','Labels':{"
			   "'io.kubernetes.pod.name':'shop-0','io.kubernetes.pod.namespace':'prod',"
			   "'io.kubernetes.container.name':'app'}}}");
	assert_string_equal(facts(POD_SLICE "/docker-" ID ".scope"),
			    "docker " ID " k8s_app shop:2 prod shop-0 app");
}

TEST(podman_lists_its_containers)
{
	const char *path = "/machine.slice/libpod-" ID ".scope";

	put(STORE "/" ID "/userdata/config.json", "{}");
	put(STORE "/containers.json", "[{'id':'" OTHER_ID "','names':['other']}]");
	assert_string_equal(facts(path), "podman " ID);
	put(STORE "/volatile-containers.json",
	    "[{'id':'" ID "','names':['db'],'metadata':'{\\'image-name\\':\\'redis:7\\'}'}]");
	assert_string_equal(facts(path), "podman " ID " db redis:7");
}

TEST(rootless_state_is_in_the_users_home)
{
	put("etc/passwd", "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n");
	put("home/user/.local/share/docker/containers/" ID "/config.v2.json", "{'Name':'/mine'}");
	assert_string_equal(facts("/user.slice/user-1000.slice/docker-" ID ".scope"),
			    "docker " ID " mine");
	assert_string_equal(facts("/user.slice/user-1001.slice/docker-" ID ".scope"), "docker " ID);
}

TEST(crio_annotates_its_bundles)
{
	put(STORE "/containers.json",
	    "[{'id':'" ID "','names':['k8s_app_shop-0'],'metadata':'{\\'pod-id\\':\\'1\\'}'}]");
	put(STORE "/" ID "/userdata/config.json",
	    "{'annotations':{'io.kubernetes.pod.name':'shop-0','io.kubernetes.pod.namespace':'prod',"
	    "'io.kubernetes.container.name':'app','io.kubernetes.cri-o.ImageName':'shop:2'}}");
	assert_string_equal(facts(POD_SLICE "/crio-" ID ".scope"),
			    "cri-o " ID " app shop:2 prod shop-0 app");
}

TEST(containerd_annotates_its_bundles)
{
	put(TASKS "/k8s.io/" ID "/config.json",
	    "{'process':{'rlimits':[{'hard':18446744073709551615}]},'annotations':{"
	    "'io.kubernetes.cri.sandbox-name':'shop-0','io.kubernetes.cri.sandbox-namespace':'prod',"
	    "'io.kubernetes.cri.container-name':'app','io.kubernetes.cri.image-name':'shop:2'}}");
	put(TASKS "/k8s.io/" OTHER_ID "/config.json",
	    "{'annotations':{'io.kubernetes.cri.container-type':'sandbox',"
	    "'io.kubernetes.cri.sandbox-name':'shop-0'}}");
	assert_string_equal(facts(POD_FOLDER "/" ID),
			    "containerd " ID " app shop:2 prod shop-0 app");
	assert_string_equal(facts(POD_FOLDER "/" OTHER_ID),
			    "containerd " OTHER_ID " POD shop-0 POD");
}

TEST(each_kubernetes_distribution_has_its_own_place_for_containerd)
{
	static const char *const states[] = { "run/k3s", "run/k0s",
					      "var/snap/microk8s/common/run" };

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		AUTO_FREE char *id = string_format("%064zx", i + 1);
		AUTO_FREE char *cgroup = string_format(POD_FOLDER "/%s", id);
		AUTO_FREE char *wanted = string_format("containerd %s app shop-0 app", id);
		AUTO_FREE char *config = string_format(
			"%s/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json",
			states[i], id);

		put(config, "{'annotations':{'io.kubernetes.cri.sandbox-name':'shop-0',"
			    "'io.kubernetes.cri.container-name':'app'}}");
		assert_string_equal(facts(cgroup), wanted);
	}
}

TEST(named_containers_are_found_by_the_cgroup_that_they_claim)
{
	put(TASKS "/default/web/config.json", "{'linux':{'cgroupsPath':'/default/web'}}");
	put(TASKS "/default/db/config.json", "{'linux':{'cgroupsPath':'a-b.slice:ctr:db'}}");
	put("run/crun/cache/status", "{'cgroup-path':'/pool/cache'}");
	assert_string_equal(facts("/default/web/inner"), "containerd web web");
	assert_string_equal(facts("/default/website"), "");
	assert_string_equal(facts("/a.slice/a-b.slice/ctr-db.scope"), "containerd db db");
	assert_string_equal(facts("/pool/cache"), "crun cache cache");
	put("run/crun/rival/status", "{'cgroup-path':'/pool/cache'}");
	assert_string_equal(facts("/pool/cache"), "");
}

TEST(a_container_being_created_is_worth_asking_about_again)
{
	assert_false(describe("/job").may_improve);
	put("run/runc/job/exec.fifo", "");
	assert_true(describe("/job").may_improve);
	put("run/runc/job/state.json", "{'cgroup_paths':{'':'/sys/fs/cgroup/job'");
	assert_true(describe("/job").may_improve);
	put("run/runc/job/state.json", "{'cgroup_paths':{'':'/sys/fs/cgroup/job'}}");
	assert_false(describe("/job").may_improve);
}

static void put_runc_state(const char *name, int pid, uint64_t start)
{
	AUTO_FREE char *path = string_format("run/runc/%s/state.json", name);
	AUTO_FREE char *state = string_format(
		"{'init_process_pid':%d,'init_process_start':%ju,"
		"'cgroup_paths':{'':'/sys/fs/cgroup/unified/job','pids':'/sys/fs/cgroup/pids/job'}}",
		pid, (uintmax_t)start);

	put(path, state);
}

TEST(only_a_stopped_container_yields_its_cgroup_to_a_later_one)
{
	const uint64_t start = running_since(getpid());

	put_runc_state("stopped", getpid(), start - 1);
	put_runc_state("running", getpid(), start);
	assert_string_equal(facts("/job"), "runc running running");
	put_runc_state("rival", getpid(), start + 1);
	assert_string_equal(facts("/job"), "");
}

static void assert_runc_cgroup(const char *controller, const char *folders, const char *expected)
{
	json_auto_t *state = json_pack("{so}", "cgroup_paths", json_loads(folders, 0, NULL));
	AUTO_FREE char *path = document_runc_cgroup(state, controller);

	assert_string_equal(path, expected);
}

TEST(runcs_folders_become_paths_on_every_kind_of_host)
{
	assert_runc_cgroup("", "{\"\":\"/sys/fs/cgroup/a/b\"}", "/a/b");
	assert_runc_cgroup("", "{\"\":\"/sys/fs/cgroup/unified/a/b\",\"cpu\":\"\"}", "/a/b");
	assert_runc_cgroup("cpu", "{\"cpu\":\"/sys/fs/cgroup/cpu,cpuacct/a/b\"}", "/a/b");
}

TEST(a_container_cannot_pass_for_another)
{
	put(DOCKER_CONFIG, "{'Name':'/web'}");
	put("var/lib/docker/containers/" OTHER_ID "/config.v2.json", "{'Name':'/other'}");
	assert_string_equal(facts("/docker/" ID "/docker/" OTHER_ID), "docker " ID " web");
}

TEST(inside_a_container_its_own_containers_are_named)
{
	put(DOCKER_CONFIG, "{'Name':'/web'}");
	assert_string_equal(facts("/docker/" OTHER_ID "/docker/" ID), "docker " ID " web");
}

TEST(hostile_state_costs_only_the_metadata)
{
	AUTO_FREE char *config = host_path(DOCKER_CONFIG);

	put(DOCKER_CONFIG, "{'Name':7,'Config':[]}");
	assert_string_equal(facts("/docker/" ID), "docker " ID);
	assert_int_equal(truncate(config, GIB), 0);
	assert_string_equal(facts("/docker/" ID), "docker " ID);
	assert_int_equal(unlink(config) || mkfifo(config, 0600), 0);
	assert_string_equal(facts("/docker/" ID), "docker " ID);
	put("secret", "{'Name':'/secret'}");
	assert_int_equal(unlink(config) || symlink("../../../../../secret", config), 0);
	assert_string_equal(facts("/docker/" ID), "docker " ID);
}

TEST(mounts_and_memberships_are_read_for_one_hierarchy)
{
	const char *mountinfo = "1 0 0:1 / /sys/fs/cgroup rw - tmpfs cgroup2 rw\n"
				"2 1 0:2 /../.. /host\\040cgroups rw shared:4 - cgroup2 none rw\n"
				"3 1 0:3 / /cpuset rw - cgroup cgroup rw,cpuset\n"
				"4 1 0:4 /a /cpu rw - cgroup cgroup rw,cpu,cpuacct\n";
	const char *memberships = "3:cpuset:/\n2:cpu,cpuacct:/a:b\n0::/c\n";
	AUTO(cgroup_mounts__free) struct cgroup_mounts mounts = { 0 };
	AUTO_FREE char *path = NULL;

	cgroup_mounts__parse(&mounts, mountinfo, "");
	cgroup_mounts__parse(&mounts, mountinfo, "cpu");
	assert_int_equal(mounts.count, 2);
	assert_string_equal(mounts.items[0].root, "/../..");
	assert_string_equal(mounts.items[0].point, "/host cgroups");
	assert_string_equal(mounts.items[1].point, "/cpu");
	assert_int_equal(cgroup_membership_parse(memberships, "cpu", &path), 2);
	assert_string_equal(path, "/a:b");
	assert_int_equal(cgroup_membership_parse(memberships, "", NULL), 0);
	assert_int_equal(cgroup_membership_parse(memberships, "pids", NULL), -1);
}

static int lines_logged;

static void count_line(const char *line UNUSED)
{
	lines_logged++;
}

static void add_candidate(struct candidates *all, const char *id, const char *name, const char *pod)
{
	struct candidate candidate = { .cgroup_id = all->count + 1 };

	container__offer(&candidate.container, CONTAINER_ID, id);
	container__offer(&candidate.container, CONTAINER_NAME, name);
	container__offer(&candidate.container, CONTAINER_POD, pod);
	container__offer(&candidate.container, CONTAINER_POD_NAMESPACE, pod ? "prod" : NULL);
	container__offer(&candidate.container, CONTAINER_POD_CONTAINER, pod ? name : NULL);
	vector_push(all, candidate);
}

/* Its cgroup, or minus the number of candidates listed. */
static int choose(const struct candidates *all, const char *name)
{
	uint64_t cgroup_id;

	lines_logged = 0;
	log_redirect(count_line);
	const int error = candidates__choose(all, name, &cgroup_id);

	log_redirect(NULL);
	return error ? 1 - lines_logged : (int)cgroup_id;
}

TEST(a_name_chooses_one_container_or_lists_the_candidates)
{
	AUTO(candidates__free) struct candidates all = { 0 };

	add_candidate(&all, ID, "app", "shop-0");
	add_candidate(&all, OTHER_ID, "app", "shop-1");
	add_candidate(&all, "4f", "4f", NULL);
	assert_int_equal(choose(&all, ID), 1);
	assert_int_equal(choose(&all, "4f2b"), 2);
	assert_int_equal(choose(&all, "shop-1/app"), 2);
	assert_int_equal(choose(&all, "prod/shop-0/app"), 1);
	assert_int_equal(choose(&all, "4f"), 3);
	assert_int_equal(choose(&all, "4f2"), -2);
	assert_int_equal(choose(&all, "app"), -2);
	assert_int_equal(choose(&all, "ap"), -3);
	assert_int_equal(choose(&all, ""), -3);
}

int main(void)
{
	struct CMUnitTest tests[] = {
		cmocka_unit_test(without_state_the_path_still_tells_the_id),
		cmocka_unit_test(what_is_no_container_has_its_unit),
		cmocka_unit_test(lxc_names_its_cgroups),
		cmocka_unit_test(docker_has_names_and_the_kubelets_labels),
		cmocka_unit_test(podman_lists_its_containers),
		cmocka_unit_test(rootless_state_is_in_the_users_home),
		cmocka_unit_test(crio_annotates_its_bundles),
		cmocka_unit_test(containerd_annotates_its_bundles),
		cmocka_unit_test(each_kubernetes_distribution_has_its_own_place_for_containerd),
		cmocka_unit_test(named_containers_are_found_by_the_cgroup_that_they_claim),
		cmocka_unit_test(a_container_being_created_is_worth_asking_about_again),
		cmocka_unit_test(only_a_stopped_container_yields_its_cgroup_to_a_later_one),
		cmocka_unit_test(runcs_folders_become_paths_on_every_kind_of_host),
		cmocka_unit_test(a_container_cannot_pass_for_another),
		cmocka_unit_test(inside_a_container_its_own_containers_are_named),
		cmocka_unit_test(hostile_state_costs_only_the_metadata),
		cmocka_unit_test(mounts_and_memberships_are_read_for_one_hierarchy),
		cmocka_unit_test(a_name_chooses_one_container_or_lists_the_candidates),
	};

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		tests[i].setup_func = make_host;
		tests[i].teardown_func = free_resolver;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
