// Publishes one delta of the compare job. Stable is a pass, unstable is potential issues, failed is no verdict.
// It needs no store and no credentials.

pipeline {
    // A timeout starts only once a top-level agent is there, so a build would wait for ever for one that is offline.
    agent none

    parameters {
        string(name: 'COMPARE_BUILD', defaultValue: 'lastCompletedBuild', trim: true,
                description: 'The number of the build of the compare job whose delta to publish.')
    }

    options {
        disableConcurrentBuilds()
        skipDefaultCheckout()
        timeout(time: 30, unit: 'MINUTES')
        buildDiscarder(logRotator(daysToKeepStr: '14'))
    }

    stages {
        stage('Publish') {
            agent { label 'neo' }
            steps {
                deleteDir()
                copyArtifacts(projectName: 'compare', selector: specific(params.COMPARE_BUILD), filter: 'delta.json',
                        optional: true)
                script {
                    if (!fileExists('delta.json')) {
                        error("Build ${params.COMPARE_BUILD} of the compare job has no delta: see its log.")
                    }
                    def status = sh(returnStatus: true, script: 'neo report delta.json -o report --exit-code')
                    if (!(status in [0, 1, 3]) || !fileExists('report/summary.md')) {
                        error("neo report exited with ${status} and no report.")
                    }
                    publishHTML(target: [reportName: 'Neo', reportDir: 'report', reportFiles: 'index.html',
                            keepAll: true, alwaysLinkToLastBuild: true, allowMissing: false])
                    junit(testResults: 'report/junit.xml', skipMarkingBuildUnstable: true, skipPublishingChecks: true)
                    // The delta is what `neo accept` reads.
                    archiveArtifacts(artifacts: 'delta.json,report/summary.md')
                    if (status == 1) {
                        unstable('Potential issues: see the Neo report')
                    } else if (status == 3) {
                        error('Inconclusive: the Neo report says why')
                    }
                }
            }
        }
    }
}
