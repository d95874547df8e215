// Every hour: compare what was mirrored since the last archived delta, and hand the result to the report job.
//
// The parameters (NEO_STORE and the rest) are declared in seed.groovy; declaring them here too would overwrite your
// values with each build. Shell steps are single-quoted, so parameters reach them only as environment variables.

def credentialBindings() {
    def bindings = []
    if (params.NEO_STORE_CREDENTIALS) {
        bindings.add(usernamePassword(credentialsId: params.NEO_STORE_CREDENTIALS,
                usernameVariable: 'AWS_ACCESS_KEY_ID', passwordVariable: 'AWS_SECRET_ACCESS_KEY'))
    }
    if (params.NEO_SECRET_CREDENTIALS) {
        bindings.add(string(credentialsId: params.NEO_SECRET_CREDENTIALS, variable: 'MIRROR_SECRET'))
    }
    return bindings
}

pipeline {
    // A timeout starts only once a top-level agent is there, so a build would wait for ever for one that is offline.
    agent none

    triggers { cron('H * * * *') }

    options {
        disableConcurrentBuilds()
        // The timeout is long, because the first build after an outage has all the missed hours to compare.
        timeout(time: 6, unit: 'HOURS')
        buildDiscarder(logRotator(daysToKeepStr: '14'))
        copyArtifactPermission('compare,report')
    }

    stages {
        stage('Compare') {
            agent { label 'neo' }
            steps {
                sh 'rm -rf delta.json neo-last'
                // A build that failed archived nothing, so this one covers its hour too. The first build finds no delta.
                copyArtifacts(projectName: "/${env.JOB_NAME}", selector: lastWithArtifacts(), filter: 'delta.json',
                        target: 'neo-last', optional: true)
                script {
                    def status = 2
                    withCredentials(credentialBindings()) {
                        status = sh(returnStatus: true, script: '''
                            set -- --after neo-last/delta.json -o delta.json
                            if [ -n "$NEO_COVERED_BY" ]; then set -- "$@" --covered-by="$NEO_COVERED_BY"; fi
                            neo compare "$@" -- "${NEO_STORE:?give the address of the store}"
                        ''')
                    }
                    if (!(status in [0, 1, 3]) || !fileExists('delta.json')) {
                        error("neo compare exited with ${status} and no delta. The next build covers this window.")
                    }
                    archiveArtifacts(artifacts: 'delta.json')
                    // A build with a delta never fails: Jenkins keeps the last build that did not fail, and so its delta.
                    if (status != 0) {
                        unstable(status == 1 ? 'Potential issues: see the report job' : 'Inconclusive: see the report job')
                    }
                }
            }
        }
    }

    post {
        // The report job also runs without a delta. Otherwise it would stay green on an old one.
        always {
            build(job: 'report', parameters: [string(name: 'COMPARE_BUILD', value: env.BUILD_NUMBER)], wait: false)
        }
    }
}
