// A stand-in for Jenkins: it runs the seed and the Jenkinsfiles, and really runs their shell commands.
// It knows only the steps and arguments that their plugins document, and refuses any other. It has no sandbox and no
// continuation-passing transform. One JSON command a line on standard input, one JSON answer a line on standard output.

import groovy.json.JsonOutput
import groovy.json.JsonSlurper
import org.codehaus.groovy.control.CompilerConfiguration

class StepFailed extends RuntimeException {
    StepFailed(String message) { super(message) }
}

/** Records the calls of a configuration block as nested maps. */
class Recorder {
    List calls = []

    static List of(Closure block) {
        def recorder = new Recorder()
        block.delegate = recorder
        block.resolveStrategy = Closure.DELEGATE_FIRST
        block()
        recorder.calls
    }

    def methodMissing(String name, arguments) {
        def values = arguments.findAll { !(it instanceof Closure) }.collect { it instanceof GString ? it.toString() : it }
        def block = arguments.find { it instanceof Closure }
        def call = [name: name, values: values, calls: block ? of(block) : []]
        calls << call
        call
    }

    static List find(List calls, String name) {
        calls.collectMany { (it.name == name ? [it] : []) + find(it.calls, name) }
    }
}

class Build {
    static final RESULTS = ['SUCCESS', 'UNSTABLE', 'FAILURE']

    Controller controller
    String job
    int number
    Map params
    Map env
    File workspace, archive
    String result = 'SUCCESS'
    StringBuilder log = new StringBuilder()
    Set plugins = new TreeSet()
    Map directives = [:]
    Map published = [:]

    private void uses(String plugin, Map given = [:], List required = [], List optional = []) {
        plugins << plugin
        assert given.keySet().containsAll(required) && (required + optional).containsAll(given.keySet())
    }

    private void worsen(String to) { result = RESULTS[Math.max(RESULTS.indexOf(result), RESULTS.indexOf(to))] }

    private void attempt(Closure steps) {
        try {
            steps()
        } catch (StepFailed failure) {
            log << "ERROR: ${failure.message}\n"
            worsen('FAILURE')
        }
    }

    private String sibling(String name) { name.startsWith('/') ? name.substring(1) : job.replaceAll('[^/]+$', '') + name }

    private static void copy(File from, File to) {
        to.parentFile.mkdirs()
        to.bytes = from.bytes
    }

    // The declarative sections.

    void pipeline(Closure sections) { uses('pipeline-model-definition'); sections() }
    String getNone() { 'none' }
    void agent(String none) { directives.topAgent = none }
    void agent(Closure block) {
        assert directives.topAgent == 'none': 'The timeout does not cover the wait for a top-level agent'
        directives.agent = Recorder.of(block)
    }
    void triggers(Closure block) { directives.triggers = Recorder.of(block) }
    void parameters(Closure block) { directives.parameters = Recorder.of(block) }
    void stages(Closure stages) { attempt(stages) }
    void stage(String name, Closure body) { log << "[${name}]\n"; body() }
    void steps(Closure steps) { steps() }
    void script(Closure steps) { steps() }
    void post(Closure conditions) { conditions() }
    void always(Closure steps) { attempt(steps) }

    void options(Closure block) {
        directives.options = Recorder.of(block)
        def known = ['buildDiscarder', 'copyArtifactPermission', 'disableConcurrentBuilds', 'logRotator',
                     'skipDefaultCheckout', 'timeout']
        assert known.containsAll(directives.options*.name)
        if (!Recorder.find(directives.options, 'skipDefaultCheckout')) {
            controller.repository.listFiles().findAll { it.file }.each { copy(it, new File(workspace, it.name)) }
        }
    }

    // The steps.

    void error(String message) { uses('workflow-basic-steps'); throw new StepFailed(message) }
    void unstable(String message) { uses('workflow-basic-steps'); log << "WARNING: ${message}\n"; worsen('UNSTABLE') }
    void deleteDir() { uses('workflow-basic-steps'); workspace.deleteDir(); workspace.mkdirs() }
    boolean fileExists(String file) { uses('workflow-basic-steps'); new File(workspace, file).exists() }

    def sh(script) { sh(script: script) }

    def sh(Map step) {
        uses('workflow-durable-task-step', step, ['script'], ['returnStatus'])
        assert directives.agent: 'A shell step needs an agent'
        assert step.script instanceof String: 'Groovy would put values into this shell command unquoted'
        def builder = new ProcessBuilder('/bin/sh', '-xe', '-c', step.script).directory(workspace).redirectErrorStream(true)
        // As in Jenkins, a parameter that is empty is not set at all.
        builder.environment().putAll(env.findAll { it.value })
        def process = builder.start()
        process.outputStream.close()
        log << process.inputStream.getText('UTF-8')
        int status = process.waitFor()
        if (status && !step.returnStatus) throw new StepFailed("script returned exit code ${status}")
        step.returnStatus ? status : null
    }

    Map string(Map given) {
        given.credentialsId ? uses('credentials-binding', given, ['credentialsId', 'variable'])
                : uses('pipeline-build-step', given, ['name', 'value'])
        given
    }

    Map usernamePassword(Map given) {
        uses('credentials-binding', given, ['credentialsId', 'usernameVariable', 'passwordVariable'])
        given
    }

    void withCredentials(List bindings, Closure steps) {
        uses('credentials-binding')
        def before = new HashMap(env)
        for (binding in bindings) {
            def stored = controller.credentials[binding.credentialsId]
            if (!stored) throw new StepFailed("Could not find credentials entry with ID '${binding.credentialsId}'")
            stored.each { field, value -> env[binding[field]] = value }
        }
        try {
            steps()
        } finally {
            env.clear()
            env.putAll(before)
        }
    }

    void archiveArtifacts(Map step) {
        assert step.keySet() == ['artifacts'] as Set
        def files = step.artifacts.split(',').findAll { new File(workspace, it).exists() }
        if (!files) throw new StepFailed("No artifacts found that match ${step.artifacts}")
        files.each { copy(new File(workspace, it), new File(archive, it)) }
    }

    Closure lastWithArtifacts() { return { builds -> builds.reverse().find { it.archive.exists() } } }

    Closure specific(String wanted) {
        return { builds -> wanted == 'lastCompletedBuild' ? builds[-1] : builds.find { "${it.number}" == wanted } }
    }

    void copyArtifacts(Map step) {
        uses('copyartifact', step, ['projectName'], ['selector', 'filter', 'target', 'optional'])
        def source = sibling(step.projectName.toString())
        List builds = controller.jobs[source].builds
        def options = (source == job ? this : builds[-1]).directives.options
        def allowed = Recorder.find(options, 'copyArtifactPermission').collectMany { it.values[0].split(',') as List }
        if (!(job in allowed.collect { sibling(it) })) throw new StepFailed("Unable to find project ${source}")
        def from = step.selector(builds)
        def file = from ? new File(from.archive, step.filter) : null
        if (file?.exists()) {
            copy(file, new File(workspace, "${step.target ?: '.'}/${step.filter}"))
        } else if (!step.optional) {
            throw new StepFailed("Failed to copy artifacts from ${source}")
        }
    }

    void build(Map step) {
        uses('pipeline-build-step', step, ['job'], ['parameters', 'wait'])
        assert step.wait == false: 'The stand-in starts a triggered build only when this one has ended'
        controller.queue << [job: sibling(step.job), params: step.parameters.collectEntries { [it.name, it.value] }]
    }

    void publishHTML(Map step) {
        uses('htmlpublisher', step.target,
                ['reportName', 'reportDir', 'reportFiles', 'keepAll', 'alwaysLinkToLastBuild', 'allowMissing'])
        def page = new File(workspace, "${step.target.reportDir}/${step.target.reportFiles}")
        page.exists() ? published.html = page.getText('UTF-8') : worsen('FAILURE')
    }

    void junit(Map step) {
        uses('junit', step, ['testResults'], ['skipMarkingBuildUnstable', 'skipPublishingChecks'])
        def cases = new XmlSlurper().parse(new File(workspace, step.testResults)).testsuite.testcase
        if (!cases.size()) throw new StepFailed('None of the test reports contained any result')
        published.failed = cases.findAll { it.failure.size() || it.error.size() }.collect { it.@name.text() }
        if (published.failed && !step.skipMarkingBuildUnstable) worsen('UNSTABLE')
    }
}

class Controller {
    File home, repository
    Map credentials
    Map jobs = [:]
    List queue = []

    private void evaluate(String file, Object delegate, Map variables) {
        def configuration = new CompilerConfiguration(scriptBaseClass: DelegatingScript.name)
        def script = new GroovyShell(new Binding(variables), configuration).parse(new File(repository, file).text)
        script.setDelegate(delegate)
        script.run()
    }

    List seed(Map settings) {
        def recorder = new Recorder()
        evaluate('jenkins/seed.groovy', recorder, settings)
        for (job in Recorder.find(recorder.calls, 'pipelineJob')) {
            def defaults = Recorder.find(job.calls, 'stringParam').collectEntries { it.values[0..1] }
            def file = Recorder.find(job.calls, 'scriptPath')[0].values[0]
            jobs[job.values[0]] = [defaults: defaults, file: file, builds: []]
        }
        recorder.calls
    }

    /** Runs the build and those that it triggers. */
    List start(String name, Map params, Map environment) {
        queue << [job: name, params: params]
        def finished = []
        while (queue) {
            def next = queue.remove(0)
            def job = jobs[next.job]
            int number = job.builds.size() + 1
            // Jenkins drops a parameter that the job does not declare.
            def values = job.defaults + next.params.subMap(job.defaults.keySet())
            def build = new Build(controller: this, job: next.job, number: number, params: values,
                    env: environment + values + [JOB_NAME: next.job, BUILD_NUMBER: number.toString()],
                    workspace: new File(home, "workspace/${next.job}"), archive: new File(home, "${next.job}/${number}"))
            build.workspace.mkdirs()
            evaluate(job.file, build, [params: build.params, env: build.env])
            job.builds << build
            finished << [job: build.job, result: build.result, log: build.log.toString(), archive: build.archive.path,
                         plugins: build.plugins, directives: build.directives, published: build.published]
        }
        finished
    }
}

def json = new JsonSlurper()
def controller = new Controller(home: new File(args[0]), repository: new File(args[1]), credentials: json.parseText(args[2]))
System.in.eachLine('UTF-8') { line ->
    def command = json.parseText(line)
    def answer = command.seed != null ? controller.seed(command.seed) : controller.start(command.job, command.params, command.env)
    println JsonOutput.toJson(answer)
    System.out.flush()
}
